// Conversions between scalars under a rounding mode.
#pragma once

#include <sycl/half.hpp>

namespace sycl {
inline namespace _V1 {

enum class rounding_mode { automatic, rte, rtz, rtp, rtn };

namespace detail {

// The type in which maths on a `T` is done.
template <class T> using widened_t = std::conditional_t<std::is_same_v<T, half>, float, T>;

// The representable value next to `value`, which is not a NaN.
template <class T> T neighbour(T value, bool upwards) {
  using bits = bits_t<T>;
  constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  const bits from = value == 0 ? (upwards ? bits{0} : sign) : __builtin_bit_cast(bits, value);
  const bool away_from_zero = upwards == !(from & sign);
  return __builtin_bit_cast(T, static_cast<bits>(away_from_zero ? from + 1 : from - 1));
}

// The sign of `rounded - exact`, found without further rounding.
template <class Real, class From> int rounding_direction(Real rounded, From exact) {
  if constexpr (std::is_integral_v<From>) {
    using limits = std::numeric_limits<From>;
    constexpr Real past_the_largest = static_cast<Real>((limits::max)() / 2 + 1) * 2;
    if (rounded >= past_the_largest) return 1;
    if (rounded < static_cast<Real>((limits::min)())) return -1;
    const From back = static_cast<From>(rounded);
    return (back > exact) - (back < exact);
  } else {
    return (rounded > exact) - (rounded < exact);
  }
}

// As `widened_t`, and for `bfloat16` too.
template <class T>
using exact_t = std::conditional_t<std::is_same_v<T, ext::oneapi::bfloat16>, float, widened_t<T>>;

template <class To, rounding_mode Mode, class From> To convert_scalar(From value) {
  constexpr bool is_to_real = is_real<exact_t<To>>;
  const exact_t<From> from = value;
  if constexpr (is_real<exact_t<From>> && !is_to_real && !std::is_same_v<To, bool>) {
    exact_t<From> whole = from;
    // What `automatic` means depends on the source's type, so unlike a cast it rounds here.
    if constexpr (Mode == rounding_mode::automatic || Mode == rounding_mode::rte)
      whole = __builtin_elementwise_rint(from);
    if constexpr (Mode == rounding_mode::rtp) whole = __builtin_elementwise_ceil(from);
    if constexpr (Mode == rounding_mode::rtn) whole = __builtin_elementwise_floor(from);
    return static_cast<To>(static_cast<std::conditional_t<std::is_enum_v<To>, int, To>>(whole));
  } else if constexpr (std::is_enum_v<From>) {
    return static_cast<To>(static_cast<int>(from));
  } else if constexpr (!is_to_real || Mode == rounding_mode::automatic ||
                       Mode == rounding_mode::rte || sizeof(From) < sizeof(To)) {
    return static_cast<To>(from);
  } else {
    // The nearest value is either right or one step past the right one.
    const To nearest = static_cast<To>(from);
    const int direction = rounding_direction(static_cast<exact_t<To>>(nearest), from);
    const bool upwards = Mode == rounding_mode::rtp || (Mode == rounding_mode::rtz && from < 0);
    return direction == (upwards ? -1 : 1) ? neighbour(nearest, upwards) : nearest;
  }
}

} // namespace detail
} // namespace _V1
} // namespace sycl
