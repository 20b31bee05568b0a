// An array with element-wise arithmetic, laid out as `std::array` is.
#pragma once

#include <sycl/detail/concatenate.hpp>
#include <sycl/detail/vector_operators.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, std::size_t NumElements>
class marray : public detail::vector_operators::operand<marray<DataT, NumElements>, DataT,
                                                        NumElements == 1> {
  static_assert(NumElements > 0, "an marray has at least one element");

public:
  using value_type = DataT;
  using reference = DataT &;
  using const_reference = const DataT &;
  using iterator = DataT *;
  using const_iterator = const DataT *;

  constexpr marray() = default;

  template <std::size_t N = NumElements, std::enable_if_t<N == 1, int> = 0>
  constexpr marray(const DataT &value) : elements_{value} {}
  template <std::size_t N = NumElements, std::enable_if_t<N != 1, int> = 0>
  constexpr explicit marray(const DataT &value) {
    for (DataT &element : elements_) element = value;
  }

  // Braces may narrow, as they may for several values.
  template <class T,
            std::enable_if_t<NumElements == 1 && detail::is_other_number<T, DataT>, int> = 0>
  constexpr marray(T value) : marray(static_cast<DataT>(value)) {}
  template <class T,
            std::enable_if_t<NumElements != 1 && detail::is_other_number<T, DataT>, int> = 0>
  constexpr explicit marray(T value) : marray(static_cast<DataT>(value)) {}

  template <class A, class B, class... Rest,
            std::enable_if_t<detail::concatenates_to<marray, A, B, Rest...>(), int> = 0>
  constexpr marray(const A &first, const B &second, const Rest &...rest) {
    detail::concatenate<marray>(elements_, first, second, rest...);
  }

  template <class T, std::enable_if_t<std::is_convertible_v<T, DataT>, int> = 0>
  constexpr marray &operator=(const T &value) {
    return *this = marray(static_cast<DataT>(value));
  }

  static constexpr std::size_t size() noexcept { return NumElements; }

  constexpr reference operator[](std::size_t index) { return elements_[index]; }
  constexpr const_reference operator[](std::size_t index) const { return elements_[index]; }

  constexpr iterator begin() { return elements_; }
  constexpr const_iterator begin() const { return elements_; }
  constexpr iterator end() { return elements_ + NumElements; }
  constexpr const_iterator end() const { return elements_ + NumElements; }

private:
  DataT elements_[NumElements] = {};
};

template <class T, class... U,
          std::enable_if_t<!detail::is_vector<T> && (std::is_same_v<T, U> && ...), int> = 0>
marray(T, U...) -> marray<T, sizeof...(U) + 1>;

} // namespace _V1
} // namespace sycl
