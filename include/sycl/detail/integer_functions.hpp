// The integer functions.
#pragma once

#include <sycl/detail/builtin_arguments.hpp>
#include <sycl/detail/ordering_functions.hpp>
#include <sycl/detail/scalar_math.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail::scalar {

template <class T> inline constexpr int width = 8 * sizeof(T);
template <class T> bits_t<T> as_unsigned(T x) { return static_cast<bits_t<T>>(x); }

// Wide enough for a product of two `T`s, and a third added to it.
__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;
template <class T>
using product_t = std::conditional_t<std::is_signed_v<T>,
                                     std::conditional_t<sizeof(T) == 8, int128, std::int64_t>,
                                     std::conditional_t<sizeof(T) == 8, uint128, std::uint64_t>>;

template <class T, class Wide> T saturate(Wide x) {
  using limits = std::numeric_limits<T>;
  return static_cast<T>(clamp<Wide>(x, (limits::min)(), (limits::max)()));
}

// Signed results are worked out in unsigned arithmetic, which cannot overflow.
template <class T> T abs(T x) {
  if constexpr (is_real<T>)
    return fabs(x);
  else if constexpr (std::is_signed_v<T>)
    return x < 0 ? static_cast<T>(0u - as_unsigned(x)) : x;
  else
    return x;
}
template <class T> auto abs_diff(T x, T y) {
  return as_unsigned(max(x, y)) - as_unsigned(min(x, y));
}

template <class T> T add_sat(T x, T y) { return __builtin_elementwise_add_sat(x, y); }
template <class T> T sub_sat(T x, T y) { return __builtin_elementwise_sub_sat(x, y); }
template <class T> T mad_sat(T a, T b, T c) { return saturate<T>(product_t<T>{a} * b + c); }

template <class T> auto hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }
template <class T> auto rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }

template <class T> T mul_hi(T x, T y) { return static_cast<T>(product_t<T>{x} * y >> width<T>); }
template <class T> auto mad_hi(T a, T b, T c) { return as_unsigned(mul_hi(a, b)) + as_unsigned(c); }
template <class T> auto mul24(T x, T y) { return 1u * as_unsigned(x) * as_unsigned(y); }
template <class T> auto mad24(T x, T y, T z) { return mul24(x, y) + as_unsigned(z); }

template <class T> int clz(T x) { return __builtin_clzg(as_unsigned(x), width<T>); }
template <class T> int ctz(T x) { return __builtin_ctzg(as_unsigned(x), width<T>); }
template <class T> int popcount(T x) { return __builtin_popcountg(as_unsigned(x)); }

template <class T> auto rotate(T x, T count) {
  const unsigned left = static_cast<unsigned>(count) % width<T>;
  return as_unsigned(x) << left | as_unsigned(x) >> (0u - left) % width<T>;
}

} // namespace detail::scalar

// `abs` takes reals too, or `using namespace sycl` would leave them to C's `abs(int)`.
FALX_ELEMENTWISE(abs, 1, number_type)
FALX_ELEMENTWISE(clz, 1, integer_type)
FALX_ELEMENTWISE(ctz, 1, integer_type)
FALX_ELEMENTWISE(popcount, 1, integer_type)
FALX_ELEMENTWISE(abs_diff, 2, integer_type)
FALX_ELEMENTWISE(add_sat, 2, integer_type)
FALX_ELEMENTWISE(hadd, 2, integer_type)
FALX_ELEMENTWISE(mul24, 2, integer_type)
FALX_ELEMENTWISE(mul_hi, 2, integer_type)
FALX_ELEMENTWISE(rhadd, 2, integer_type)
FALX_ELEMENTWISE(rotate, 2, integer_type)
FALX_ELEMENTWISE(sub_sat, 2, integer_type)
FALX_ELEMENTWISE(mad24, 3, integer_type)
FALX_ELEMENTWISE(mad_hi, 3, integer_type)
FALX_ELEMENTWISE(mad_sat, 3, integer_type)

template <
    class Hi, class Lo, class T = detail::integer_type<void, Hi>, class Half = detail::element_t<T>,
    class Unsigned = detail::with_element<T, detail::bits_t<Half>>,
    std::enable_if_t<sizeof(Half) <= 4 && std::is_same_v<detail::argument_t<Lo>, Unsigned>, int> =
        0>
auto upsample(Hi hi, Lo lo) {
  using doubled = detail::signed_of_size<2 * sizeof(Half)>;
  using whole = std::conditional_t<std::is_signed_v<Half>, doubled, std::make_unsigned_t<doubled>>;
  return detail::map_elements<detail::with_element<T, whole>>(
      [](auto high, auto low) { return static_cast<std::uint64_t>(high) << 8 * sizeof low | low; },
      detail::spread<T>(hi), detail::spread<Unsigned>(lo));
}

} // namespace _V1
} // namespace sycl
