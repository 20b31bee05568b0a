// Which arguments the built-in functions take, and the type in which they work on them.
//
// Each function is one template over a pack of arguments. That makes it the least specialised of
// all overloads, so where a program also sees `std::sqrt`, `std::min` or a function of its own
// that fits as well, the other one is taken and the call is never ambiguous. An explicit template
// argument, `As`, names the type to work in, as in `sycl::min<int>(a, b)`.
#pragma once

#include <sycl/marray.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

int find_number(int);
unsigned find_number(unsigned);
long find_number(long);
unsigned long find_number(unsigned long);
long long find_number(long long);
unsigned long long find_number(unsigned long long);
float find_number(float);
double find_number(double);

// The number that a `T` is or converts to; otherwise `void`.
template <class T, class = void> struct number_of {
  using type = std::conditional_t<std::is_class_v<T> && std::is_convertible_v<T, half>, half, void>;
};
template <class T> struct number_of<T, std::void_t<decltype(find_number(std::declval<T>()))>> {
  using type = std::conditional_t<is_number<T>, T, decltype(find_number(std::declval<T>()))>;
};

// The vector or the number that an argument stands for; otherwise `void`.
template <class T>
using argument_t = typename std::conditional_t<std::is_void_v<vector_of<T>>, number_of<T>,
                                               std::common_type<vector_of<T>>>::type;

// Whether scalars of different types may meet, and integers stand for `double`, as in <cmath>.
// Functions that <cmath> lacks are strict, lest they take a call that is meant for the program's
// own `min`, `step` or `rotate`.
enum class mixing { strict, loose };

template <class T>
inline constexpr int real_rank = is_real<T> ? sizeof(std::conditional_t<is_real<T>, T, char>) : 0;

template <class T> struct type_tag {
  using type = T;
};

template <mixing Mixing, class A, class B> constexpr auto meet() {
  if constexpr (std::is_void_v<A> || std::is_void_v<B>)
    return type_tag<void>();
  else if constexpr (std::is_same_v<A, B> || (is_vector<A> && conforms<A, B>))
    return type_tag<A>();
  else if constexpr (is_vector<B> && conforms<B, A>)
    return type_tag<B>();
  else if constexpr (Mixing == mixing::loose && !is_vector<A> && !is_vector<B>)
    return type_tag<std::conditional_t<(real_rank<A> < real_rank<B>), B, A>>();
  else
    return type_tag<void>();
}

// The type in which all the arguments meet; otherwise `void`.
template <mixing Mixing, class... Args> struct common_argument : type_tag<void> {};
template <mixing Mixing, class A> struct common_argument<Mixing, A> {
  using type = std::conditional_t<Mixing == mixing::loose && std::is_integral_v<A>, double, A>;
};
template <mixing Mixing, class A, class B, class... Rest>
struct common_argument<Mixing, A, B, Rest...>
    : common_argument<Mixing, typename decltype(meet<Mixing, A, B>())::type, Rest...> {};
// Two scalars before a vector, as in `smoothstep`, need only suit the vector.
template <mixing Mixing, class A, class B, class C>
struct common_argument<Mixing, A, B, C>
    : std::conditional_t<
          is_vector<C>, common_argument<Mixing, A, typename decltype(meet<Mixing, B, C>())::type>,
          common_argument<Mixing, typename decltype(meet<Mixing, A, B>())::type, C>> {};

// The type that explicit template arguments ask for; otherwise `void`. The specification lets them
// list the parameters' types, of which the first is the one to work in, unless it is a pointer.
template <class... As> struct requested : type_tag<void> {};
template <class First, class... Rest>
struct requested<First, Rest...> : type_tag<argument_t<First>> {};
template <class... As> using requested_t = typename requested<As...>::type;

template <mixing Mixing, class As, class... Args>
using working_type =
    std::conditional_t<std::is_void_v<As>,
                       typename common_argument<Mixing, argument_t<Args>...>::type, As>;

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

template <class T> using if_real = std::enable_if_t<is_real<element_t<T>>, T>;
template <class T> using if_integer = std::enable_if_t<is_integer<element_t<T>>, T>;
template <class T> using if_number = std::enable_if_t<is_number<element_t<T>>, T>;

// The four families of functions.
template <class As, class... Args>
using math_type = if_real<working_type<mixing::loose, As, Args...>>;
template <class As, class... Args>
using real_type = if_real<working_type<mixing::strict, As, Args...>>;
template <class As, class... Args>
using integer_type = if_integer<working_type<mixing::strict, As, Args...>>;
template <class As, class... Args>
using number_type = if_number<working_type<mixing::strict, As, Args...>>;

template <int Arity, class... Args>
using if_arity = std::enable_if_t<sizeof...(Args) == Arity, int>;

// Defines the function `name`, which applies `scalar::implementation` to each element.
#define FALX_ELEMENTWISE_AS(name, implementation, arity, family)                                   \
  template <class... As, class... Args, detail::if_arity<arity, Args...> = 0,                      \
            class T = detail::family<detail::requested_t<As...>, Args...>>                         \
  T name(Args... args) {                                                                           \
    return detail::map_elements<T>([](auto... x) { return detail::scalar::implementation(x...); }, \
                                   detail::spread<T>(args)...);                                    \
  }
#define FALX_ELEMENTWISE(name, arity, family) FALX_ELEMENTWISE_AS(name, name, arity, family)

} // namespace detail
} // namespace _V1
} // namespace sycl
