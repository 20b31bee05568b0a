// IEEE 754's 16-bit floating-point type.
#pragma once

#include <sycl/detail/element_traits.hpp>
#include <sycl/detail/half_mingw.hpp>

#include <functional>
#include <iosfwd>
#include <limits>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {
class bfloat16;
}

namespace detail::half_type {

class half {
  template <class T> using if_arithmetic = std::enable_if_t<std::is_arithmetic_v<T>, int>;
  // As among the built-in types, the wider floating-point operand decides.
  template <class T> using common = std::conditional_t<std::is_floating_point_v<T>, T, half>;

public:
  half() = default;
  constexpr half(float value) noexcept : value_(static_cast<_Float16>(value)) {}
  // Rounds once, where a detour through `float` would round twice.
  template <class T,
            std::enable_if_t<std::is_arithmetic_v<T> || std::is_same_v<T, _Float16>, int> = 0>
  constexpr half(T value) noexcept : value_(static_cast<_Float16>(value)) {}

  // `bfloat16` converts to both `float` and `half`, so a cast would otherwise be ambiguous.
  template <class T, std::enable_if_t<std::is_same_v<T, ext::oneapi::bfloat16>, int> = 0>
  constexpr explicit half(T value) noexcept : half(static_cast<float>(value)) {}

  constexpr operator float() const noexcept { return static_cast<float>(value_); }

  // Comparisons go through the conversion to `float`, which is exact.
#define FALX_ARITHMETIC(op)                                                                        \
  friend constexpr half operator op(half lhs, half rhs) noexcept {                                 \
    return static_cast<_Float16>(lhs.value_ op rhs.value_);                                        \
  }                                                                                                \
  template <class T, if_arithmetic<T> = 0>                                                         \
  friend constexpr common<T> operator op(half lhs, T rhs) noexcept {                               \
    return static_cast<common<T>>(lhs) op static_cast<common<T>>(rhs);                             \
  }                                                                                                \
  template <class T, if_arithmetic<T> = 0>                                                         \
  friend constexpr common<T> operator op(T lhs, half rhs) noexcept {                               \
    return static_cast<common<T>>(lhs) op static_cast<common<T>>(rhs);                             \
  }                                                                                                \
  constexpr half &operator op## = (half rhs) noexcept { return *this = *this op rhs; }             \
  template <class T, if_arithmetic<T> = 0> constexpr half &operator op## = (T rhs) noexcept {      \
    return *this = *this op rhs;                                                                   \
  }
  FALX_ARITHMETIC(+)
  FALX_ARITHMETIC(-)
  FALX_ARITHMETIC(*)
  FALX_ARITHMETIC(/)
#undef FALX_ARITHMETIC

  constexpr half operator+() const noexcept { return *this; }
  constexpr half operator-() const noexcept { return static_cast<_Float16>(-value_); }
  constexpr half &operator++() noexcept { return *this += 1; }
  constexpr half &operator--() noexcept { return *this -= 1; }
  constexpr half operator++(int) noexcept {
    const half old = *this;
    ++*this;
    return old;
  }
  constexpr half operator--(int) noexcept {
    const half old = *this;
    --*this;
    return old;
  }

  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out,
                                                      half value) {
    return out << static_cast<float>(value);
  }
  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      half &value) {
    double wide = 0;
    in >> wide;
    value = wide;
    return in;
  }

private:
  _Float16 value_;
};

} // namespace detail::half_type

using half = detail::half_type::half;

} // namespace _V1
} // namespace sycl

template <> struct std::hash<sycl::half> {
  std::size_t operator()(sycl::half value) const noexcept { return std::hash<float>()(value); }
};

// What is not listed here is as for `float`.
template <> class std::numeric_limits<sycl::half> : public std::numeric_limits<float> {
  static constexpr sycl::half from_bits(std::uint16_t bits) noexcept {
    return __builtin_bit_cast(sycl::half, bits);
  }

public:
  static constexpr int digits = 11;
  static constexpr int digits10 = 3;
  static constexpr int max_digits10 = 5;
  static constexpr int min_exponent = -13;
  static constexpr int min_exponent10 = -4;
  static constexpr int max_exponent = 16;
  static constexpr int max_exponent10 = 4;

  static constexpr sycl::half(min)() noexcept { return 0x1p-14f; }
  static constexpr sycl::half(max)() noexcept { return 65504.0f; }
  static constexpr sycl::half lowest() noexcept { return -65504.0f; }
  static constexpr sycl::half epsilon() noexcept { return 0x1p-10f; }
  static constexpr sycl::half round_error() noexcept { return 0.5f; }
  static constexpr sycl::half denorm_min() noexcept { return 0x1p-24f; }
  static constexpr sycl::half infinity() noexcept { return from_bits(0x7c00); }
  static constexpr sycl::half quiet_NaN() noexcept { return from_bits(0x7e00); }
  static constexpr sycl::half signaling_NaN() noexcept { return from_bits(0x7d00); }
};
