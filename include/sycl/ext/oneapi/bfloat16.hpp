// sycl_ext_oneapi_bfloat16: the upper half of a `float`, and its maths functions.
#pragma once

#include <sycl/builtin_functions.hpp>
#include <sycl/half.hpp>

#define SYCL_EXT_ONEAPI_BFLOAT16 1
#define SYCL_EXT_ONEAPI_BFLOAT16_MATH_FUNCTIONS 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

class bfloat16 {
  template <class T> using if_number = std::enable_if_t<sycl::detail::is_number<T>, int>;

public:
  bfloat16() = default;
  // Rounds to nearest, and ties to even. A NaN stays one, however its payload is cut.
  constexpr bfloat16(float value) noexcept : bits_() {
    const auto wide = __builtin_bit_cast(std::uint32_t, value);
    const bool is_nan = (wide & 0x7fffffff) > 0x7f800000;
    bits_ = std::uint16_t((is_nan ? wide | 0x400000 : wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }
  constexpr bfloat16(const half &value) noexcept : bfloat16(float(value)) {}

  constexpr operator float() const noexcept {
    return __builtin_bit_cast(float, std::uint32_t(bits_) << 16);
  }
  constexpr operator half() const noexcept { return float(*this); }
  constexpr explicit operator bool() const noexcept { return (bits_ & 0x7fff) != 0; }

  // Comparisons go through the conversion to `float`, which is exact.
#define FALX_ARITHMETIC(op)                                                                        \
  friend constexpr bfloat16 operator op(bfloat16 lhs, bfloat16 rhs) noexcept {                     \
    return float(lhs) op float(rhs);                                                               \
  }                                                                                                \
  template <class T, if_number<T> = 0>                                                             \
  friend constexpr bfloat16 operator op(bfloat16 lhs, T rhs) noexcept {                            \
    return float(lhs) op float(rhs);                                                               \
  }                                                                                                \
  template <class T, if_number<T> = 0>                                                             \
  friend constexpr bfloat16 operator op(T lhs, bfloat16 rhs) noexcept {                            \
    return float(lhs) op float(rhs);                                                               \
  }                                                                                                \
  constexpr bfloat16 &operator op## = (bfloat16 rhs) noexcept { return *this = *this op rhs; }
  FALX_ARITHMETIC(+)
  FALX_ARITHMETIC(-)
  FALX_ARITHMETIC(*)
  FALX_ARITHMETIC(/)
#undef FALX_ARITHMETIC

  constexpr bfloat16 operator-() const noexcept { return -float(*this); }
  constexpr bfloat16 &operator++() noexcept { return *this += 1.0f; }
  constexpr bfloat16 &operator--() noexcept { return *this -= 1.0f; }
  constexpr bfloat16 operator++(int) noexcept {
    const bfloat16 old = *this;
    ++*this;
    return old;
  }
  constexpr bfloat16 operator--(int) noexcept {
    const bfloat16 old = *this;
    --*this;
    return old;
  }

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      bfloat16 &value) {
    float wide = 0;
    in >> wide;
    value = wide;
    return in;
  }

private:
  std::uint16_t bits_;
};

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T, class Result = T>
using if_bfloat16 = std::enable_if_t<std::is_same_v<element_t<T>, ext::oneapi::bfloat16>, Result>;

// `a * b + c`, off any tie between two `bfloat16`s that only the rounding to `float` has made.
template <class Float> Float fma_for_bfloat16(Float a, Float b, Float c) noexcept {
  const Float sum = sycl::fma(a, b, c);
  const Float lost =
      sycl::fabs(a * b) > sycl::fabs(c) ? sycl::fma(a, b, -sum) + c : sycl::fma(a, b, c - sum);
  auto bits = __builtin_bit_cast(std::uint32_t, sum);
  if ((bits & 0xffff) == 0x8000 && lost != 0) (lost < 0) == (sum < 0) ? ++bits : --bits;
  return __builtin_bit_cast(Float, bits);
}

} // namespace detail
} // namespace _V1
} // namespace sycl

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

// DPC++ has these functions in `experimental`, and the specification outside it.
namespace experimental {
using oneapi::bfloat16;
}
#define FALX_FUNCTION(name, Result, of_floats)                                                     \
  template <class T, class... More>                                                                \
  sycl::detail::if_bfloat16<T, Result> name(const T &x, const More &...more) {                     \
    return sycl::detail::map_elements<Result>(                                                     \
        [](auto... elements) { return of_floats(float(elements)...); }, x, T(more)...);            \
  }                                                                                                \
  namespace experimental {                                                                         \
  using oneapi::name;                                                                              \
  }
#define FALX_AS_FOR_FLOAT(name) FALX_FUNCTION(name, T, sycl::name)
FALX_FUNCTION(isnan, sycl::detail::truth_t<T>, sycl::isnan)
FALX_FUNCTION(fma, T, sycl::detail::fma_for_bfloat16)
FALX_AS_FOR_FLOAT(fmax)
FALX_AS_FOR_FLOAT(fmin)
FALX_AS_FOR_FLOAT(fabs)
FALX_AS_FOR_FLOAT(ceil)
FALX_AS_FOR_FLOAT(floor)
FALX_AS_FOR_FLOAT(rint)
FALX_AS_FOR_FLOAT(trunc)
FALX_AS_FOR_FLOAT(cos)
FALX_AS_FOR_FLOAT(sin)
FALX_AS_FOR_FLOAT(exp)
FALX_AS_FOR_FLOAT(exp2)
FALX_AS_FOR_FLOAT(exp10)
FALX_AS_FOR_FLOAT(log)
FALX_AS_FOR_FLOAT(log2)
FALX_AS_FOR_FLOAT(log10)
FALX_AS_FOR_FLOAT(sqrt)
FALX_AS_FOR_FLOAT(rsqrt)
#undef FALX_AS_FOR_FLOAT
#undef FALX_FUNCTION

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
