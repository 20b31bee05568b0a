// What <cstdlib> and <cmath> have beyond the maths library of every device.
#pragma once

template <class T> struct division {
  T quot, rem;
};

extern "C" {
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
division<int> div(int x, int y) { return {x / y, x % y}; }
division<long> ldiv(long x, long y) { return {x / y, x % y}; }
division<long long> lldiv(long long x, long long y) { return {x / y, x % y}; }
division<long long> imaxdiv(long long x, long long y) { return lldiv(x, y); }
long long imaxabs(long long x) { return x < 0 ? -x : x; }

// The payload is the implementation's choice.
double nan(const char *) { return __builtin_nan(""); }
float nanf(const char *) { return __builtin_nanf(""); }

// The gamma function is negative between each odd negative integer and the even one above it.
#define LGAMMA_R(T, f)                                                                             \
  T lgamma##f##_r(T x, int *sign) {                                                                \
    const T whole = __builtin_floor##f(x);                                                         \
    const bool is_odd = x != whole && __builtin_fmod##f(whole, 2) != 0;                            \
    *sign = __builtin_signbit(x) && (x == 0 || is_odd) ? -1 : 1;                                   \
    return __builtin_lgamma##f(x);                                                                 \
  }
LGAMMA_R(float, f)
LGAMMA_R(double, )

// Any exponent beyond these gives the same result.
static int clamped(long n) { return n > 9999 ? 9999 : n < -9999 ? -9999 : int(n); }
double scalbln(double x, long n) { return __builtin_scalbn(x, clamped(n)); }
float scalblnf(float x, long n) { return __builtin_scalbnf(x, clamped(n)); }
}
