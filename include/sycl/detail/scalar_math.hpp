// The maths functions on one `float`, `double` or `half`.
//
// Those of libm reach the lowerings by name. The rest are composed of them, within the error
// bounds and with the special values of OpenCL C. A `half` is worked on as a `float`.
#pragma once

#include <sycl/detail/builtins.hpp>
#include <sycl/detail/convert.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail::scalar {

// ---- From libm ----

#define FALX_LIBM(name)                                                                            \
  template <class T, class... Rest> auto name(T x, Rest... rest) {                                 \
    if constexpr (std::is_same_v<T, double>)                                                       \
      return __builtin_##name(x, rest...);                                                         \
    else                                                                                           \
      return __builtin_##name##f(static_cast<float>(x), rest...);                                  \
  }
// clang-format off
FALX_LIBM(acos) FALX_LIBM(acosh) FALX_LIBM(asin) FALX_LIBM(asinh) FALX_LIBM(atan) FALX_LIBM(atan2)
FALX_LIBM(atanh) FALX_LIBM(ceil) FALX_LIBM(copysign) FALX_LIBM(cos) FALX_LIBM(cosh)
FALX_LIBM(erf) FALX_LIBM(erfc) FALX_LIBM(exp) FALX_LIBM(exp2) FALX_LIBM(expm1) FALX_LIBM(fabs)
FALX_LIBM(floor) FALX_LIBM(fma) FALX_LIBM(fmax) FALX_LIBM(fmin) FALX_LIBM(fmod) FALX_LIBM(frexp)
FALX_LIBM(hypot) FALX_LIBM(ilogb) FALX_LIBM(ldexp) FALX_LIBM(lgamma) FALX_LIBM(log)
FALX_LIBM(log10) FALX_LIBM(log1p) FALX_LIBM(log2) FALX_LIBM(logb) FALX_LIBM(nextafter)
FALX_LIBM(pow) FALX_LIBM(remainder) FALX_LIBM(rint) FALX_LIBM(round) FALX_LIBM(sin)
FALX_LIBM(sinh) FALX_LIBM(sqrt) FALX_LIBM(tan) FALX_LIBM(tanh) FALX_LIBM(tgamma) FALX_LIBM(trunc)
#undef FALX_LIBM
    // clang-format on

    // ---- Where `float` is not good enough for `half` ----

    // A device need not have `double`. In `float` the product is exact, and an inexact sum that is
    // made odd rounds to `half` as the exact one would.
    inline half fma(half a, half b, half c) {
  // NVIDIA's GPUs have the instruction.
  if (builtin::__falx_is_device())
    if (builtin::__falx_architecture() >= 70)
      return __builtin_fmaf16(static_cast<_Float16>(float{a}), static_cast<_Float16>(float{b}),
                              static_cast<_Float16>(float{c}));
  const float product = float{a} * float{b}, addend = c, sum = product + addend;
  const float taken = sum - product, lost = (product - (sum - taken)) + (addend - taken);
  const auto bits = __builtin_bit_cast(std::uint32_t, sum);
  const bool is_inexact = __builtin_fabsf(lost) > 0, is_too_large = (lost < 0) != (sum < 0);
  return __builtin_bit_cast(float, is_inexact ? (bits - is_too_large) | 1 : bits);
}

inline half nextafter(half x, half y) {
  if (__builtin_isunordered(float{x}, float{y})) return x + y;
  return x == y ? y : neighbour(x, x < y);
}

// ---- Composed ----

template <class T> inline constexpr auto pi = static_cast<widened_t<T>>(3.14159265358979323846);
template <class T>
inline constexpr auto not_a_number = static_cast<widened_t<T>>(__builtin_nan(""));

template <class T> bool is_infinite(T x) { return __builtin_isinf(static_cast<widened_t<T>>(x)); }
template <class T> bool is_odd(T whole) { return whole != 2 * floor(whole / 2); }

template <class T> auto exp10(T x) {
  // The hosts' C libraries do not all have it.
  if (builtin::__falx_is_device()) {
    if constexpr (std::is_same_v<T, double>)
      return __builtin_exp10(x);
    else
      return __builtin_exp10f(x);
  }
  return pow(widened_t<T>{10}, x);
}

template <class T> auto rsqrt(T x) {
  if (builtin::__falx_is_device()) {
    if constexpr (std::is_same_v<T, double>)
      return builtin::__falx_rsqrt_f64(x);
    else
      return builtin::__falx_rsqrt_f32(x);
  }
  return 1 / sqrt(x);
}

// glibc's is up to four units off where two are allowed. One step of Newton's method mends that.
template <class T> auto cbrt(T x) {
  widened_t<T> root;
  if constexpr (std::is_same_v<T, double>)
    root = __builtin_cbrt(x);
  else
    root = __builtin_cbrtf(x);
  if (builtin::__falx_is_device()) return root;
  return x == 0 || is_infinite(x) ? root : root - (root - x / (root * root)) / 3;
}

template <class T> auto acospi(T x) { return acos(x) / pi<T>; }
template <class T> auto asinpi(T x) { return asin(x) / pi<T>; }
template <class T> auto atanpi(T x) { return atan(x) / pi<T>; }
template <class T> auto atan2pi(T y, T x) { return atan2(y, x) / pi<T>; }

// `x` less the nearest even number, which is exact and lies in [-1, 1].
template <class T> T within_a_turn(T x) { return x - 2 * rint(x / 2); }

// Both fold the argument into a quarter turn, where the sine does not magnify its error.
template <class T> auto sinpi(T x) {
  const auto turn = within_a_turn<widened_t<T>>(x);
  const auto folded = fmin(fabs(turn), 1 - fabs(turn));
  return copysign(sin(pi<T> * folded), folded == 0 ? widened_t<T>{x} : turn);
}
template <class T> auto cospi(T x) {
  return sin(pi<T> * (0.5f - fabs(within_a_turn<widened_t<T>>(x))));
}
template <class T> auto tanpi(T x) { return sinpi(x) / cospi(x); }

template <class T> T fdim(T x, T y) { return x <= y ? T(0) : x - y; }
template <class T> auto mad(T a, T b, T c) { return widened_t<T>{a} * b + c; }
template <class T> T divide(T x, T y) { return x / y; }

#define FALX_NATIVE(name)                                                                          \
  template <class T, class... Rest> T native_##name(T x, Rest... rest) {                           \
    if constexpr (std::is_same_v<T, float>)                                                        \
      if (builtin::__falx_is_device()) return builtin::__falx_native_##name(x, rest...);           \
    return name(x, rest...);                                                                       \
  }
// clang-format off
FALX_NATIVE(cos) FALX_NATIVE(divide) FALX_NATIVE(exp) FALX_NATIVE(exp10) FALX_NATIVE(exp2)
FALX_NATIVE(log) FALX_NATIVE(log10) FALX_NATIVE(log2) FALX_NATIVE(pow) FALX_NATIVE(rsqrt)
FALX_NATIVE(sin) FALX_NATIVE(sqrt) FALX_NATIVE(tan)
#undef FALX_NATIVE
template <class T> T native_recip(T x) { return native_divide(T{1}, x); }
// clang-format on

template <class T> T maxmag(T x, T y) {
  return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : T(fmax(x, y));
}
template <class T> T minmag(T x, T y) {
  return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : T(fmin(x, y));
}

template <class T> auto powr(T x, T y) {
  const bool is_ordinary_base = x > 0 && !is_infinite(x);
  const bool is_undefined = x < 0 || (y == 0 && !is_ordinary_base) || (x == 1 && y - y != 0);
  return is_undefined ? not_a_number<T> : pow(fabs(x), y);
}

template <class T> auto pown(T x, int n) {
  using real = widened_t<T>;
  // Beyond this a `float` holds the exponent only in two parts.
  constexpr int exact = 1 << 24;
  if (std::is_same_v<real, float> && (n < -exact || n > exact))
    return pow(x, static_cast<real>(n - n % 128)) * pow(x, static_cast<real>(n % 128));
  return pow(x, static_cast<real>(n));
}

template <class T> auto rootn(T x, int n) {
  using real = widened_t<T>;
  if (n == 0 || (x < 0 && n % 2 == 0)) return not_a_number<T>;
  // The power of two whose root is exact comes out first. Otherwise a large logarithm would
  // magnify the rounding of 1/n.
  int exponent = 0;
  frexp(x, &exponent);
  const int whole = x - x == 0 ? exponent / n : 0;
  const real root = ldexp(pow(ldexp(fabs(x), -whole * n), 1 / static_cast<real>(n)), whole);
  return n % 2 == 0 ? root : copysign(root, x);
}

// ---- With a second result ----

template <class T> auto fract(T x, T *whole) {
  constexpr widened_t<T> below_one = 1 - std::numeric_limits<T>::epsilon() / 2;
  const auto below = floor(x);
  *whole = below;
  const auto rest = x - below;
  if (is_infinite(x) || x == 0) return copysign(widened_t<T>{0}, x);
  return rest > below_one ? below_one : rest;
}

template <class T> auto modf(T x, T *whole) {
  const auto toward_zero = trunc(x);
  *whole = toward_zero;
  return copysign(is_infinite(x) ? 0 : x - toward_zero, x);
}

template <class T> auto sincos(T x, T *cosine) {
  *cosine = cos(x);
  return sin(x);
}

template <class T> auto lgamma_r(T x, int *sign) {
  // The gamma function changes sign at each of its poles.
  const auto below = floor(x);
  const bool is_negative =
      x == 0 ? copysign(widened_t<T>{1}, x) < 0 : x < 0 && x != below && is_odd(below);
  *sign = is_negative ? -1 : 1;
  return lgamma(x);
}

// SYCL asks for seven bits of the quotient, and C libraries give only three.
template <class T> auto remquo(T x, T y, int *quotient) {
  using real = widened_t<T>;
  const real result = remainder(x, y);
  const real reduced = fmod(fabs(x), 128 * fabs(y));
  const real left_over = x < 0 ? -result : result;
  const real multiple = rint(reduced / fabs(y) - left_over / fabs(y));
  const int low_bits = multiple >= 0 && multiple <= 128 ? static_cast<int>(multiple) % 128 : 0;
  *quotient = (x < 0) == (y < 0) ? low_bits : -low_bits;
  return result;
}

// ---- The common functions ----

template <class T> auto degrees(T x) { return x * static_cast<widened_t<T>>(180 / pi<double>); }
template <class T> auto radians(T x) { return x * static_cast<widened_t<T>>(pi<double> / 180); }
template <class T> auto mix(T x, T y, T a) { return x + (widened_t<T>{y} - x) * a; }
template <class T> T step(T edge, T x) { return x < edge ? T(0) : T(1); }
template <class T> T sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0); }
template <class T> T min(T x, T y) { return y < x ? y : x; }
template <class T> T max(T x, T y) { return x < y ? y : x; }

template <class T> T clamp(T x, T low, T high) {
  if constexpr (is_real<T>)
    return fmin(fmax(x, low), high);
  else
    return min(max(x, low), high);
}

// The specification gives this formula in the arguments' own type, so a `half` rounds at each step.
template <class T> T smoothstep(T edge0, T edge1, T x) {
  const T t = clamp<T>((x - edge0) / (edge1 - edge0), 0, 1);
  return t * t * (3 - 2 * t);
}

} // namespace detail::scalar
} // namespace _V1
} // namespace sycl
