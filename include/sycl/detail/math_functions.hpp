// The maths functions, in full, native and half precision, and the common functions.
#pragma once

#include <sycl/detail/builtin_arguments.hpp>
#include <sycl/detail/ordering_functions.hpp>
#include <sycl/detail/scalar_math.hpp>

namespace sycl {
inline namespace _V1 {

#define FALX_MATH_1(name) FALX_ELEMENTWISE(name, 1, math_type)
#define FALX_MATH_2(name) FALX_ELEMENTWISE(name, 2, math_type)
#define FALX_MATH_3(name) FALX_ELEMENTWISE(name, 3, math_type)

// clang-format off
FALX_MATH_1(acos) FALX_MATH_1(acosh) FALX_MATH_1(acospi) FALX_MATH_1(asin) FALX_MATH_1(asinh)
FALX_MATH_1(asinpi) FALX_MATH_1(atan) FALX_MATH_1(atanh) FALX_MATH_1(atanpi) FALX_MATH_1(cbrt)
FALX_MATH_1(ceil) FALX_MATH_1(cos) FALX_MATH_1(cosh) FALX_MATH_1(cospi) FALX_MATH_1(erf)
FALX_MATH_1(erfc) FALX_MATH_1(exp) FALX_MATH_1(exp10) FALX_MATH_1(exp2) FALX_MATH_1(expm1)
FALX_MATH_1(fabs) FALX_MATH_1(floor) FALX_MATH_1(lgamma) FALX_MATH_1(log) FALX_MATH_1(log10)
FALX_MATH_1(log1p) FALX_MATH_1(log2) FALX_MATH_1(logb) FALX_MATH_1(rint) FALX_MATH_1(round)
FALX_MATH_1(rsqrt) FALX_MATH_1(sin) FALX_MATH_1(sinh) FALX_MATH_1(sinpi) FALX_MATH_1(sqrt)
FALX_MATH_1(tan) FALX_MATH_1(tanh) FALX_MATH_1(tanpi) FALX_MATH_1(tgamma) FALX_MATH_1(trunc)
FALX_MATH_2(atan2) FALX_MATH_2(atan2pi) FALX_MATH_2(copysign) FALX_MATH_2(fdim) FALX_MATH_2(fmax)
FALX_MATH_2(fmin) FALX_MATH_2(fmod) FALX_MATH_2(hypot) FALX_MATH_2(maxmag) FALX_MATH_2(minmag)
FALX_MATH_2(nextafter) FALX_MATH_2(pow) FALX_MATH_2(powr) FALX_MATH_2(remainder)
FALX_MATH_3(fma) FALX_MATH_3(mad)

#define FALX_NATIVE(name, arity) FALX_ELEMENTWISE_AS(name, native_##name, arity, math_type)
namespace native {
FALX_NATIVE(cos, 1) FALX_NATIVE(exp, 1) FALX_NATIVE(exp10, 1) FALX_NATIVE(exp2, 1)
FALX_NATIVE(log, 1) FALX_NATIVE(log10, 1) FALX_NATIVE(log2, 1) FALX_NATIVE(recip, 1)
FALX_NATIVE(rsqrt, 1) FALX_NATIVE(sin, 1) FALX_NATIVE(sqrt, 1) FALX_NATIVE(tan, 1)
FALX_NATIVE(divide, 2) FALX_ELEMENTWISE_AS(powr, native_pow, 2, math_type)
} // namespace native
#undef FALX_NATIVE

// A GPU's logarithms and sines have an absolute error, which near their zeros is too large for these.
namespace FALX_DEPRECATED("use the native functions") half_precision {
using native::divide, native::exp, native::exp10, native::exp2, native::recip, native::rsqrt,
    native::sqrt, sycl::cos, sycl::log, sycl::log10, sycl::log2, sycl::powr, sycl::sin, sycl::tan;
} // namespace half_precision
// clang-format on

#undef FALX_MATH_1
#undef FALX_MATH_2
#undef FALX_MATH_3

FALX_ELEMENTWISE(degrees, 1, real_type)
FALX_ELEMENTWISE(radians, 1, real_type)
FALX_ELEMENTWISE(sign, 1, real_type)
FALX_ELEMENTWISE(step, 2, real_type)
FALX_ELEMENTWISE(mix, 3, real_type)
FALX_ELEMENTWISE(smoothstep, 3, real_type)

// ---- With integers among the arguments or results ----

namespace detail {

// `Pack` is empty. It is there to make a function with fixed parameters the least specialised.
template <class... Pack> using if_empty = if_arity<0, Pack...>;

template <class T> using int_like = with_element<T, int>;

// A pointer or a `multi_ptr` through which a `T` can be written.
template <class Ptr, class T>
using if_points_to = std::enable_if_t<std::is_convertible_v<Ptr, T *>, int>;

// Like `map_elements`, for a function that writes a second result through its last argument.
template <class Result, class Second, class Function, class... Args>
Result map_with_output(Function function, Second *output, const Args &...args) {
  if constexpr (is_vector<Result>) {
    Result result{};
    Second second{};
    for (int i = 0; i < elements<Result>::count; ++i)
      result[i] = static_cast<element_t<Result>>(function(args[i]..., &second[i]));
    *output = second;
    return result;
  } else {
    return static_cast<Result>(function(args..., output));
  }
}

} // namespace detail

#define FALX_WITH_EXPONENT(name)                                                                   \
  template <class... As, class X, class N, class... Pack, detail::if_empty<Pack...> = 0,           \
            class T = detail::math_type<detail::requested_t<As...>, X>,                            \
            std::enable_if_t<detail::conforms<detail::int_like<T>, N>, int> = 0>                   \
  T name(X x, N n, Pack...) {                                                                      \
    return detail::map_elements<T>([](auto y, int k) { return detail::scalar::name(y, k); },       \
                                   detail::spread<T>(x), detail::spread<detail::int_like<T>>(n));  \
  }
FALX_WITH_EXPONENT(ldexp)
FALX_WITH_EXPONENT(pown)
FALX_WITH_EXPONENT(rootn)
#undef FALX_WITH_EXPONENT

#define FALX_WITH_OUTPUT(name, Second)                                                             \
  template <class... As, class X, class Ptr, class... Pack, detail::if_empty<Pack...> = 0,         \
            class T = detail::math_type<detail::requested_t<As...>, X>,                            \
            detail::if_points_to<Ptr, Second> = 0>                                                 \
  T name(X x, Ptr output, Pack...) {                                                               \
    return detail::map_with_output<T, Second>(                                                     \
        [](auto... y) { return detail::scalar::name(y...); }, output, detail::spread<T>(x));       \
  }
FALX_WITH_OUTPUT(fract, T)
FALX_WITH_OUTPUT(modf, T)
FALX_WITH_OUTPUT(sincos, T)
FALX_WITH_OUTPUT(frexp, detail::int_like<T>)
FALX_WITH_OUTPUT(lgamma_r, detail::int_like<T>)
#undef FALX_WITH_OUTPUT

template <class... As, class X, class Y, class Ptr, class... Pack, detail::if_empty<Pack...> = 0,
          class T = detail::math_type<detail::requested_t<As...>, X, Y>,
          detail::if_points_to<Ptr, detail::int_like<T>> = 0>
T remquo(X x, Y y, Ptr quotient, Pack...) {
  return detail::map_with_output<T, detail::int_like<T>>(
      [](auto... z) { return detail::scalar::remquo(z...); }, quotient, detail::spread<T>(x),
      detail::spread<T>(y));
}

template <class... As, class... Args, detail::if_arity<1, Args...> = 0,
          class T = detail::math_type<detail::requested_t<As...>, Args...>>
detail::int_like<T> ilogb(Args... args) {
  return detail::map_elements<detail::int_like<T>>([](auto x) { return detail::scalar::ilogb(x); },
                                                   detail::spread<T>(args)...);
}

namespace detail {

// An object that converts to 16 bits counts as those, where elsewhere it is promoted to `int`.
template <class Code, class = std::uint16_t, class = void> struct nan_code : type_tag<Code> {};
template <class Code>
struct nan_code<Code, decltype(std::uint16_t{std::declval<Code>()}),
                std::enable_if_t<std::is_class_v<Code>, vector_of<Code>>>
    : type_tag<std::uint16_t> {};

} // namespace detail

// The size of the code's type chooses the floating-point type.
template <class Code, class T = detail::integer_type<void, typename detail::nan_code<Code>::type>,
          std::size_t Size = sizeof(detail::element_t<T>), std::enable_if_t<Size >= 2, int> = 0>
auto nan(Code) {
  using real = std::conditional_t<Size == 2, half, std::conditional_t<Size == 4, float, double>>;
  return detail::with_element<T, real>(std::numeric_limits<real>::quiet_NaN());
}

} // namespace _V1
} // namespace sycl
