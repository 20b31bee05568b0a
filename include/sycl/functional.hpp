// The function objects of reductions and group algorithms, and their identities.
#pragma once

#include <sycl/detail/element_traits.hpp>

#include <functional>
#include <limits>

namespace sycl {
inline namespace _V1 {

// These are the standard's own, so programs may use either name, or both namespaces at once.
using std::bit_and;
using std::bit_or;
using std::bit_xor;
using std::multiplies;
using std::plus;

// Vectors have no `?:`, so an expression that `chooses` is applied to each of their elements.
#define FALX_FUNCTION_OBJECT(name, expression, chooses)                                            \
  template <class T = void> struct name {                                                          \
    constexpr T operator()(const T &lhs, const T &rhs) const {                                     \
      return detail::map_elements<T>([](const auto &x, const auto &y) { return expression; }, lhs, \
                                     rhs);                                                         \
    }                                                                                              \
  };                                                                                               \
  template <> struct name<void> {                                                                  \
    using is_transparent = void;                                                                   \
    template <class T, class U> constexpr auto operator()(const T &x, const U &y) const {          \
      if constexpr (chooses && detail::is_vector<T>)                                               \
        return name<detail::value_t<T>>()(x, y);                                                   \
      else                                                                                         \
        return expression;                                                                         \
    }                                                                                              \
  };
FALX_FUNCTION_OBJECT(logical_and, (x && y), false)
FALX_FUNCTION_OBJECT(logical_or, (x || y), false)
FALX_FUNCTION_OBJECT(minimum, (y < x ? y : x), true)
FALX_FUNCTION_OBJECT(maximum, (x < y ? y : x), true)
#undef FALX_FUNCTION_OBJECT

namespace detail {

enum class operation {
  unknown,
  plus,
  multiplies,
  bit_and,
  bit_or,
  bit_xor,
  logical_and,
  logical_or,
  minimum,
  maximum
};

// What `Function` computes on values of type `T`.
template <class Function, class T> inline constexpr operation operation_of = operation::unknown;
template <class Function, class T>
inline constexpr operation operation_of<const Function, T> = operation_of<Function, T>;
#define FALX_OPERATION(space, name)                                                                \
  template <class U, class T>                                                                      \
  inline constexpr operation operation_of<space::name<U>, T> =                                     \
      std::is_void_v<U> || std::is_same_v<std::remove_cv_t<U>, std::remove_cv_t<T>>                \
          ? operation::name                                                                        \
          : operation::unknown;
FALX_OPERATION(std, plus)
FALX_OPERATION(std, multiplies)
FALX_OPERATION(std, bit_and)
FALX_OPERATION(std, bit_or)
FALX_OPERATION(std, bit_xor)
FALX_OPERATION(std, logical_and)
FALX_OPERATION(std, logical_or)
FALX_OPERATION(sycl, logical_and)
FALX_OPERATION(sycl, logical_or)
FALX_OPERATION(sycl, minimum)
FALX_OPERATION(sycl, maximum)
#undef FALX_OPERATION

template <class T> constexpr bool has_identity(operation op) {
  if (op == operation::logical_and || op == operation::logical_or) return std::is_same_v<T, bool>;
  if (op == operation::bit_and || op == operation::bit_or || op == operation::bit_xor)
    return std::is_integral_v<T>;
  return op != operation::unknown && is_number<T>;
}

template <operation Op, class T> constexpr T identity_of() {
  using limits = std::numeric_limits<T>;
#ifdef __FAST_MATH__
  constexpr bool infinite = false; // An infinity would make the result undefined.
#else
  constexpr bool infinite = limits::has_infinity;
#endif
  if constexpr (Op == operation::multiplies || Op == operation::logical_and)
    return T(1);
  else if constexpr (Op == operation::bit_and)
    return T(-1);
  else if constexpr (Op == operation::minimum)
    return infinite ? limits::infinity() : (limits::max)();
  else if constexpr (Op == operation::maximum)
    return infinite ? T(-limits::infinity()) : limits::lowest();
  else
    return T(0);
}

template <operation Op, class T, bool = has_identity<element_t<T>>(Op)> struct identity_holder {};
template <operation Op, class T> struct identity_holder<Op, T, true> {
  static constexpr T value = T(identity_of<Op, element_t<T>>());
};

} // namespace detail

template <class BinaryOperation, class AccumulatorT>
struct has_known_identity
    : std::bool_constant<detail::has_identity<detail::element_t<std::remove_cv_t<AccumulatorT>>>(
          detail::operation_of<BinaryOperation, AccumulatorT>)> {};
template <class BinaryOperation, class AccumulatorT>
inline constexpr bool has_known_identity_v =
    has_known_identity<BinaryOperation, AccumulatorT>::value;

template <class BinaryOperation, class AccumulatorT>
struct known_identity : detail::identity_holder<detail::operation_of<BinaryOperation, AccumulatorT>,
                                                std::remove_cv_t<AccumulatorT>> {};
template <class BinaryOperation, class AccumulatorT>
inline constexpr AccumulatorT known_identity_v =
    known_identity<BinaryOperation, AccumulatorT>::value;

} // namespace _V1
} // namespace sycl
