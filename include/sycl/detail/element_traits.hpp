// Tells scalars from the types that hold several: `vec`, its swizzles and `marray`.
#pragma once

#include <cstddef>
#include <type_traits>

namespace sycl {

template <class DataT, int NumElements> class vec;
template <class DataT, std::size_t NumElements> class marray;

namespace detail {

// `half` lives apart, so that a call such as `sqrt(h)` does not search all of `detail`.
namespace half_type {
class half;
}
template <class Vec, int... Indexes> class swizzle;

template <class T>
inline constexpr bool is_real =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, half_type::half>;
template <class T> inline constexpr bool is_number = std::is_arithmetic_v<T> || is_real<T>;

enum class shape { scalar, vec, marray };

// `with<U>` is the type of the same shape whose elements are `U`. For a swizzle that is a `vec`.
template <class T> struct elements {
  static constexpr shape kind = shape::scalar;
  static constexpr int count = 1;
  using type = T;
  template <class U> using with = U;
};
template <class T, int N> struct elements<vec<T, N>> {
  static constexpr shape kind = shape::vec;
  static constexpr int count = N;
  using type = T;
  template <class U> using with = vec<U, N>;
};
template <class T, std::size_t N> struct elements<marray<T, N>> {
  static constexpr shape kind = shape::marray;
  static constexpr int count = static_cast<int>(N);
  using type = T;
  template <class U> using with = marray<U, N>;
};
template <class Vec, int... Indexes>
struct elements<swizzle<Vec, Indexes...>>
    : elements<vec<typename elements<std::remove_const_t<Vec>>::type, sizeof...(Indexes)>> {};

template <class T> using element_t = typename elements<T>::type;
template <class T, class U> using with_element = typename elements<T>::template with<U>;
// The type that holds the value of a `T`: itself, unless it is a swizzle.
template <class T> using value_t = with_element<T, element_t<T>>;
template <class T> inline constexpr bool is_vector = elements<T>::kind != shape::scalar;

// Element `index` of a vector. A scalar stands for a vector of copies of itself.
template <class T> constexpr element_t<T> element_at(const T &value, int index) {
  if constexpr (is_vector<T>)
    return value[index];
  else
    return value;
}

// A `Result` whose every element is `function` of the arguments' elements at that place.
template <class Result, class Function, class... Args>
constexpr Result map_elements(Function function, const Args &...args) {
  if constexpr (is_vector<Result>) {
    Result result{};
    for (int i = 0; i < elements<Result>::count; ++i)
      result[i] = static_cast<element_t<Result>>(function(detail::element_at(args, i)...));
    return result;
  } else {
    return static_cast<Result>(function(args...));
  }
}

} // namespace detail
} // namespace sycl
