// The relational functions.
#pragma once

#include <sycl/detail/builtin_arguments.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// An element of a condition holds if it is `true`, or else if its highest bit is set.
template <class T> bool holds(T element) {
  if constexpr (std::is_same_v<T, bool>)
    return element;
  else
    return static_cast<std::make_signed_t<T>>(element) < 0;
}

template <class T> int count_holding(const T &condition) {
  int count = 0;
  for (int i = 0; i < elements<T>::count; ++i) count += holds(detail::element_at(condition, i));
  return count;
}

// Outside a `vec`, a vote on sign bits is deprecated.
template <class T, bool IsDeprecated>
using vote_t = std::enable_if_t<std::is_integral_v<element_t<T>> &&
                                    IsDeprecated == (elements<T>::kind != shape::vec &&
                                                     is_integer<element_t<T>>),
                                std::conditional_t<elements<T>::kind == shape::vec, int, bool>>;

namespace scalar {

template <class T> T bitselect(T a, T b, T mask) {
  using bits = bits_t<T>;
  const bits from_b = __builtin_bit_cast(bits, mask);
  return __builtin_bit_cast(T, static_cast<bits>((__builtin_bit_cast(bits, a) & ~from_b) |
                                                 (__builtin_bit_cast(bits, b) & from_b)));
}

// A subnormal `half` is a normal `float`.
template <class T> bool is_normal(widened_t<T> x) {
  return __builtin_isnormal(x) && __builtin_elementwise_abs(x) >= (std::numeric_limits<T>::min)();
}

} // namespace scalar
} // namespace detail

#define FALX_RELATION(name, arity, test)                                                           \
  template <class... As, class... Args, detail::if_arity<arity, Args...> = 0,                      \
            class T = detail::math_type<detail::requested_t<As...>, Args...>>                      \
  detail::truth_t<T> name(Args... args) {                                                          \
    using real = detail::widened_t<detail::element_t<T>>;                                          \
    return detail::map_elements<detail::truth_t<T>>(                                               \
        [](real x, [[maybe_unused]] real y = 0) {                                                  \
          return detail::truth<detail::truth_t<T>>(test);                                          \
        },                                                                                         \
        detail::spread<T>(args)...);                                                               \
  }
FALX_RELATION(isequal, 2, x == y)
FALX_RELATION(isnotequal, 2, x != y)
FALX_RELATION(isgreater, 2, x > y)
FALX_RELATION(isgreaterequal, 2, x >= y)
FALX_RELATION(isless, 2, x < y)
FALX_RELATION(islessequal, 2, x <= y)
FALX_RELATION(islessgreater, 2, __builtin_islessgreater(x, y))
FALX_RELATION(isordered, 2, !__builtin_isunordered(x, y))
FALX_RELATION(isunordered, 2, __builtin_isunordered(x, y))
FALX_RELATION(isfinite, 1, __builtin_isfinite(x))
FALX_RELATION(isinf, 1, __builtin_isinf(x))
FALX_RELATION(isnan, 1, __builtin_isnan(x))
FALX_RELATION(isnormal, 1, detail::scalar::is_normal<detail::element_t<T>>(x))
FALX_RELATION(signbit, 1, __builtin_signbit(x))
#undef FALX_RELATION

FALX_ELEMENTWISE(bitselect, 3, number_type)

#define FALX_VOTES(is_deprecated, attribute)                                                       \
  template <class Condition, class T = detail::argument_t<Condition>>                              \
  attribute detail::vote_t<T, is_deprecated> any(Condition x) {                                    \
    return detail::count_holding(detail::spread<T>(x)) != 0;                                       \
  }                                                                                                \
  template <class Condition, class T = detail::argument_t<Condition>>                              \
  attribute detail::vote_t<T, is_deprecated> all(Condition x) {                                    \
    return detail::count_holding(detail::spread<T>(x)) == detail::elements<T>::count;              \
  }
FALX_VOTES(false, )
FALX_VOTES(true, FALX_DEPRECATED("compare with zero first, as in any(x < 0)"))
#undef FALX_VOTES

// A scalar condition holds if it is not zero.
template <class A, class B, class Condition, class T = detail::number_type<void, A, B>,
          class Mask = detail::argument_t<Condition>,
          std::enable_if_t<!std::is_void_v<Mask> &&
                               detail::elements<T>::count == detail::elements<Mask>::count,
                           int> = 0>
T select(A a, B b, Condition condition) {
  if constexpr (detail::is_vector<Mask>)
    return detail::map_elements<T>([](auto x, auto y, auto c) { return detail::holds(c) ? y : x; },
                                   detail::spread<T>(a), detail::spread<T>(b),
                                   detail::spread<Mask>(condition));
  else
    return condition ? detail::spread<T>(b) : detail::spread<T>(a);
}

} // namespace _V1
} // namespace sycl
