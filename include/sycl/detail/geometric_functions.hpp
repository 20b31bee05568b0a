// The geometric functions.
#pragma once

#include <sycl/detail/builtin_arguments.hpp>
#include <sycl/detail/scalar_math.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail::geometry {

// Sums of products of `half`s are worked out in `float`.
template <class T> using real_t = widened_t<element_t<T>>;
template <class T> using widened_vector = with_element<T, real_t<T>>;

template <class T> widened_vector<T> widen(const T &p) {
  return detail::map_elements<widened_vector<T>>([](auto x) { return x; }, p);
}

template <class T> real_t<T> dot(const T &p, const T &q) {
  real_t<T> sum = real_t<T>{detail::element_at(p, 0)} * detail::element_at(q, 0);
  for (int i = 1; i < elements<T>::count; ++i)
    sum += real_t<T>{detail::element_at(p, i)} * detail::element_at(q, i);
  return sum;
}

// A power of two by which to scale a vector whose sum of squares has overflowed or lost precision;
// otherwise one.
template <class Real> Real rescaling(Real squares) {
  using limits = std::numeric_limits<Real>;
  constexpr Real large = static_cast<Real>(std::is_same_v<Real, float> ? 0x1p100 : 0x1p600);
  if (squares > (limits::max)()) return 1 / large;
  return squares < (limits::min)() / limits::epsilon() ? large : 1;
}

template <class T> real_t<T> fast_length(const T &p) { return scalar::sqrt(geometry::dot(p, p)); }

template <class T> real_t<T> length(const T &p) {
  const real_t<T> squares = geometry::dot(p, p), scale = rescaling(squares);
  if (scale == 1) return scalar::sqrt(squares);
  return geometry::fast_length(geometry::widen(p) * scale) / scale;
}

template <class T> real_t<T> distance(const T &p, const T &q) {
  return geometry::length(geometry::widen(p) - geometry::widen(q));
}
template <class T> real_t<T> fast_distance(const T &p, const T &q) {
  return geometry::fast_length(geometry::widen(p) - geometry::widen(q));
}

template <class T> T fast_normalize(const T &p) {
  const real_t<T> squares = geometry::dot(p, p);
  const real_t<T> factor = squares == 0 ? 1 : scalar::rsqrt(squares);
  return detail::map_elements<T>([factor](auto x) { return x * factor; }, p);
}

template <class T> T normalize(const T &p) {
  widened_vector<T> scaled = geometry::widen(p);
  if (const real_t<T> scale = rescaling(geometry::dot(p, p)); scale != 1) {
    scaled *= scale;
    // Infinite elements share the direction equally, and leave nothing to the others.
    if (scalar::is_infinite(geometry::dot(scaled, scaled)))
      scaled = detail::map_elements<widened_vector<T>>(
          [](auto x) { return scalar::is_infinite(x) ? scalar::sign(x) : 0 * x; }, scaled);
  }
  return detail::map_elements<T>([](auto x) { return x; }, geometry::fast_normalize(scaled));
}

template <class T> T cross(const T &p, const T &q) {
  static_assert(elements<T>::count == 3 || elements<T>::count == 4,
                "a cross product needs vectors of 3 or 4 elements");
  const widened_vector<T> a = geometry::widen(p), b = geometry::widen(q);
  T result{};
  result[0] = a[1] * b[2] - a[2] * b[1];
  result[1] = a[2] * b[0] - a[0] * b[2];
  result[2] = a[0] * b[1] - a[1] * b[0];
  return result;
}

} // namespace detail::geometry

#define FALX_GEOMETRIC(name, arity, Result)                                                        \
  template <class... As, class... Args, detail::if_arity<arity, Args...> = 0,                      \
            class T = detail::real_type<detail::requested_t<As...>, Args...>>                      \
  Result name(Args... args) {                                                                      \
    return detail::geometry::name(detail::spread<T>(args)...);                                     \
  }
FALX_GEOMETRIC(cross, 2, T)
FALX_GEOMETRIC(dot, 2, detail::element_t<T>)
FALX_GEOMETRIC(distance, 2, detail::element_t<T>)
FALX_GEOMETRIC(length, 1, detail::element_t<T>)
FALX_GEOMETRIC(normalize, 1, T)
FALX_GEOMETRIC(fast_distance, 2, detail::element_t<T>)
FALX_GEOMETRIC(fast_length, 1, detail::element_t<T>)
FALX_GEOMETRIC(fast_normalize, 1, T)
#undef FALX_GEOMETRIC

} // namespace _V1
} // namespace sycl
