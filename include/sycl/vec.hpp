// A short vector with the size and alignment of OpenCL's.
//
// It is a plain array, because on the CPU the SIMD lanes belong to work-items.
#pragma once

#include <sycl/detail/concatenate.hpp>
#include <sycl/detail/swizzle_view.hpp>

namespace sycl {
inline namespace _V1 {

struct elem {
  static constexpr int x = 0, y = 1, z = 2, w = 3;
  static constexpr int r = 0, g = 1, b = 2, a = 3;
  static constexpr int s0 = 0, s1 = 1, s2 = 2, s3 = 3, s4 = 4, s5 = 5, s6 = 6, s7 = 7;
  static constexpr int s8 = 8, s9 = 9, sA = 10, sB = 11, sC = 12, sD = 13, sE = 14, sF = 15;
};

template <class DataT, int NumElements>
class vec : public detail::vec_interface<vec<DataT, NumElements>, DataT, NumElements> {
  static constexpr int stored = detail::padded_size(NumElements);
  static constexpr std::size_t alignment =
      sizeof(DataT) * stored < 64 ? sizeof(DataT) * stored : 64;

public:
  vec() = default;

  template <int N = NumElements, std::enable_if_t<N == 1, int> = 0>
  constexpr vec(const DataT &value) : elements_{value} {}
  template <int N = NumElements, std::enable_if_t<N != 1, int> = 0>
  constexpr explicit vec(const DataT &value) : elements_{} {
    for (int i = 0; i < NumElements; ++i) elements_[i] = value;
  }

  // Braces may narrow, as they may for several values.
  template <class T,
            std::enable_if_t<NumElements == 1 && detail::is_other_number<T, DataT>, int> = 0>
  constexpr vec(T value) : vec(static_cast<DataT>(value)) {}
  template <class T,
            std::enable_if_t<NumElements != 1 && detail::is_other_number<T, DataT>, int> = 0>
  constexpr explicit vec(T value) : vec(static_cast<DataT>(value)) {}

  template <class A, class B, class... Rest,
            std::enable_if_t<detail::concatenates_to<vec, A, B, Rest...>(), int> = 0>
  constexpr vec(const A &first, const B &second, const Rest &...rest) : elements_{} {
    detail::concatenate<vec>(elements_, first, second, rest...);
  }

  template <class Whole, int... Indexes,
            std::enable_if_t<sizeof...(Indexes) == NumElements &&
                                 std::is_same_v<typename Whole::value_type, DataT>,
                             int> = 0>
  constexpr vec(const detail::swizzle_view<Whole, Indexes...> &view) : elements_{} {
    for (int i = 0; i < NumElements; ++i) elements_[i] = view[i];
  }

  template <class T, std::enable_if_t<std::is_convertible_v<T, DataT>, int> = 0>
  constexpr vec &operator=(const T &value) {
    return *this = vec(static_cast<DataT>(value));
  }

  constexpr DataT &operator[](int index) { return elements_[index]; }
  constexpr const DataT &operator[](int index) const { return elements_[index]; }

private:
  friend detail::vec_interface<vec, DataT, NumElements>;

  template <int... Indexes> constexpr auto view() {
    return detail::swizzle_view<vec, Indexes...>(*this);
  }
  template <int... Indexes> constexpr auto view() const {
    return detail::swizzle_view<const vec, Indexes...>(*this);
  }

  alignas(alignment) DataT elements_[stored];
};

template <class T, class... U,
          std::enable_if_t<!detail::is_vector<T> && (std::is_same_v<T, U> && ...), int> = 0>
vec(T, U...) -> vec<T, sizeof...(U) + 1>;
template <class Whole, int... Indexes>
vec(const detail::swizzle_view<Whole, Indexes...> &)
    -> vec<typename Whole::value_type, sizeof...(Indexes)>;

} // namespace _V1
} // namespace sycl
