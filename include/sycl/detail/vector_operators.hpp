// The element-wise operators of `vec`, its swizzles and `marray`.
//
// They are written once, in a namespace that only argument-dependent lookup reaches, so that a new
// vector type declares none of its own and other types' operators never meet them.
#pragma once

#include <sycl/detail/element_traits.hpp>

#include <utility>

namespace sycl {
inline namespace _V1 {
namespace detail::vector_operators {

// The base that brings the operators. A vector of one element also converts to that element, by a
// function that is not a template, so that standard conversions can follow it.
template <class Derived, class T, bool Single> struct operand {};
template <class Derived, class T> struct operand<Derived, T, true> {
  constexpr operator T() const { return static_cast<const Derived &>(*this)[0]; }

  template <class U,
            std::enable_if_t<!std::is_same_v<T, U> && (is_number<U> || std::is_enum_v<U>), int> = 0,
            class = decltype(static_cast<U>(std::declval<T>()))>
  constexpr explicit operator U() const {
    return static_cast<U>(static_cast<const Derived &>(*this)[0]);
  }
};

// The vector type in which an operation on an `A` and a `B` is done.
template <class A, class B, class Left = vector_of<A>, class Right = vector_of<B>,
          bool LeftLeads = !std::is_void_v<Left> && conforms<Left, B>>
using common_vector = std::enable_if_t<LeftLeads || (!std::is_void_v<Right> && conforms<Right, A>),
                                       std::conditional_t<LeftLeads, Left, Right>>;

// What an assignment to an `A` goes through: the vector itself, or a view of one.
template <class A, class V = vector_of<A>>
using target_t =
    std::enable_if_t<!std::is_void_v<V>, std::conditional_t<std::is_base_of_v<V, std::decay_t<A>>,
                                                            std::add_lvalue_reference_t<V>, A &>>;

template <class V> const element_t<V> &an_element();

// The product of two `unsigned short` would overflow the `int` that C++ makes of them.
template <class V>
using promoted_t = std::conditional_t<std::is_same_v<element_t<V>, unsigned short>, unsigned,
                                      const element_t<V> &>;

// Each exists only where the element type has the operator.
#define FALX_BINARY(op, Result, element)                                                           \
  template <class A, class B, class V = common_vector<A, B>,                                       \
            class = decltype(an_element<V>() op an_element<V>())>                                  \
  constexpr Result operator op(const A &lhs, const B &rhs) {                                       \
    const V x = detail::spread<V>(lhs), y = detail::spread<V>(rhs);                                \
    Result result{};                                                                               \
    for (int i = 0; i < elements<V>::count; ++i)                                                   \
      result[i] = element(static_cast<promoted_t<V>>(x[i]) op static_cast<promoted_t<V>>(y[i]));   \
    return result;                                                                                 \
  }
#define FALX_COMPARISON(op) FALX_BINARY(op, truth_t<V>, truth<truth_t<V>>)
#define FALX_ARITHMETIC(op)                                                                        \
  FALX_BINARY(op, V, static_cast<element_t<V>>)                                                    \
  template <class A, class B = vector_of<A>>                                                       \
  constexpr auto operator op## =                                                                   \
      (A && lhs, const B &rhs)->decltype(static_cast<target_t<A>>(lhs) = lhs op rhs) {             \
    return static_cast<target_t<A>>(lhs) = lhs op rhs;                                             \
  }
#define FALX_UNARY(op, Result, element)                                                            \
  template <class A, class V = common_vector<A, A>, class = decltype(op an_element<V>())>          \
  constexpr Result operator op(const A &value) {                                                   \
    const V x = value;                                                                             \
    Result result{};                                                                               \
    for (int i = 0; i < elements<V>::count; ++i) result[i] = element(op x[i]);                     \
    return result;                                                                                 \
  }
#define FALX_STEP(op, assign)                                                                      \
  template <class A, class T = element_t<vector_of<A>>, class = decltype(op std::declval<T &>())>  \
  constexpr auto operator op(A &&value)->decltype(std::declval<target_t<A>>() assign T(1)) {       \
    return value assign T(1);                                                                      \
  }                                                                                                \
  template <class A, class = target_t<A>, class = decltype(op std::declval<A &>())>                \
  constexpr vector_of<A> operator op(A &&value, int) {                                             \
    const vector_of<A> old = value;                                                                \
    op value;                                                                                      \
    return old;                                                                                    \
  }

// clang-format off
FALX_ARITHMETIC(+) FALX_ARITHMETIC(-) FALX_ARITHMETIC(*) FALX_ARITHMETIC(/) FALX_ARITHMETIC(%)
FALX_ARITHMETIC(&) FALX_ARITHMETIC(|) FALX_ARITHMETIC(^) FALX_ARITHMETIC(<<) FALX_ARITHMETIC(>>)
FALX_COMPARISON(==) FALX_COMPARISON(!=) FALX_COMPARISON(<) FALX_COMPARISON(>)
FALX_COMPARISON(<=) FALX_COMPARISON(>=) FALX_COMPARISON(&&) FALX_COMPARISON(||)
FALX_UNARY(+, V, static_cast<element_t<V>>)
FALX_UNARY(-, V, static_cast<element_t<V>>)
FALX_UNARY(~, V, static_cast<element_t<V>>)
FALX_UNARY(!, truth_t<V>, truth<truth_t<V>>)
FALX_STEP(++, +=)
FALX_STEP(--, -=)
// clang-format on

#undef FALX_STEP
#undef FALX_UNARY
#undef FALX_ARITHMETIC
#undef FALX_COMPARISON
#undef FALX_BINARY

} // namespace detail::vector_operators
} // namespace _V1
} // namespace sycl
