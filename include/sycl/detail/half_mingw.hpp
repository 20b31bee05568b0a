// The conversions that clang calls for `_Float16` in host code on Windows.
//
// MinGW's libgcc has functions of these names, but they pass the value in an integer register and
// clang passes it in a vector register. The linker takes the ones here before any archive's.
#pragma once

#ifdef __MINGW64__
extern "C" {

[[gnu::used]] inline float __extendhfsf2(_Float16 value) noexcept {
  const unsigned bits = __builtin_bit_cast(unsigned short, value);
  const unsigned exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  const unsigned wide = (exponent == 0x1f ? 0xff : exponent + 127 - 15) << 23 | fraction << 13;
  const float magnitude = exponent == 0 ? fraction * 0x1p-24f : __builtin_bit_cast(float, wide);
  return bits & 0x8000 ? -magnitude : magnitude;
}

[[gnu::used]] inline _Float16 __truncdfhf2(double value) noexcept {
  const auto bits = __builtin_bit_cast(unsigned long long, value), magnitude = bits << 1 >> 1;
  const int exponent = int(magnitude >> 52) - 1023;
  unsigned long long result = 0;
  if (exponent > 15) {
    result = magnitude > 0x7ffull << 52 ? 0x7e00 : 0x7c00;
  } else if (exponent >= -25) {
    // The leading bit, and any carry from rounding to even, add to the exponent.
    const int normal = exponent < -14 ? -14 : exponent, dropped = 42 + normal - exponent;
    const auto significand = bits << 12 >> 12 | 1ull << 52;
    const auto rounding = (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1);
    result = ((normal + 14) << 10) + ((significand + rounding) >> dropped);
  }
  return __builtin_bit_cast(_Float16, static_cast<unsigned short>((bits >> 63 << 15) | result));
}

[[gnu::used]] inline _Float16 __truncsfhf2(float value) noexcept { return __truncdfhf2(value); }

[[gnu::used]] inline _Float16 __truncxfhf2(long double value) noexcept {
  // Rounding to odd first makes the second rounding give what a single one would.
  const double near = static_cast<double>(value);
  auto bits = __builtin_bit_cast(unsigned long long, near);
  if (near != value) bits = (bits - (__builtin_fabsl(near) > __builtin_fabsl(value))) | 1;
  return __truncdfhf2(__builtin_bit_cast(double, bits));
}
}
#endif
