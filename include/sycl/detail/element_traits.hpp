// Tells scalars from the types that hold several: `vec`, its swizzles and `marray`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace _V1 {

template <class DataT, int NumElements> class vec;
template <class DataT, std::size_t NumElements> class marray;

namespace detail {

// `half` lives apart, so that a call such as `sqrt(h)` does not search all of `detail`.
namespace half_type {
class half;
}
namespace bases {
template <class Vec, int... Indexes> class swizzle_view;
}
using bases::swizzle_view;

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
struct elements<swizzle_view<Vec, Indexes...>>
    : elements<vec<typename elements<std::remove_const_t<Vec>>::type, sizeof...(Indexes)>> {};

template <class T> using element_t = typename elements<T>::type;
template <class T, class U> using with_element = typename elements<T>::template with<U>;
// The type that holds the value of a `T`: itself, unless it is a swizzle.
template <class T> using value_t = with_element<T, element_t<T>>;
template <class T> inline constexpr bool is_vector = elements<T>::kind != shape::scalar;

template <class T, int N> vec<T, N> find_vector(const vec<T, N> *);
template <class T, std::size_t N> marray<T, N> find_vector(const marray<T, N> *);
template <class Vec, int... Indexes>
value_t<swizzle_view<Vec, Indexes...>> find_vector(const swizzle_view<Vec, Indexes...> *);
void find_vector(...);

// The `vec` or `marray` that a `T` is, derives from or is a view of; otherwise `void`.
template <class T>
using vector_of = decltype(detail::find_vector(static_cast<std::add_pointer_t<T>>(nullptr)));

// Whether a `T` can stand beside a `Vector` in an element-wise operation.
template <class Vector, class T, class Own = vector_of<T>>
inline constexpr bool conforms =
    std::is_same_v<Own, Vector> || std::is_convertible_v<T, element_t<Vector>>;
template <class Vector, class T>
inline constexpr bool conforms<Vector, T, void> =
    std::is_convertible_v<T, element_t<Vector>> || std::is_convertible_v<const T &, Vector>;

// A conforming value as a `Result`. A scalar is copied to every element.
template <class Result, class T> constexpr Result spread(const T &value) {
  if constexpr (std::is_same_v<vector_of<T>, Result> ||
                !std::is_convertible_v<T, element_t<Result>>)
    return value;
  else
    return Result(static_cast<element_t<Result>>(value));
}

template <std::size_t Size>
using signed_of_size = std::conditional_t<
    Size == 1, std::int8_t,
    std::conditional_t<Size == 2, std::int16_t,
                       std::conditional_t<Size == 4, std::int32_t, std::int64_t>>>;
template <class T> using bits_t = std::make_unsigned_t<signed_of_size<sizeof(T)>>;

// What a comparison of two `T`s gives. A `vec` has all bits set for true; the others use `bool`.
template <class T>
using truth_t = with_element<T, std::conditional_t<elements<T>::kind == shape::vec,
                                                   signed_of_size<sizeof(element_t<T>)>, bool>>;
template <class Truth> constexpr element_t<Truth> truth(bool value) {
  return static_cast<element_t<Truth>>(-static_cast<int>(value));
}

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
} // namespace _V1
} // namespace sycl
