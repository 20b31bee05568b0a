// The C library's complex functions, on which `std::complex` rests.
//
// Infinities, NaNs and the signs of zeros follow annex G of the C standard. The inverse functions
// and `tanh` have the forms of Kahan's "Branch cuts for complex elementary functions".
#pragma once

namespace {

#define REAL1(name)                                                                                \
  float name(float x) { return __builtin_##name##f(x); }                                           \
  double name(double x) { return __builtin_##name(x); }
#define REAL2(name)                                                                                \
  float name(float x, float y) { return __builtin_##name##f(x, y); }                               \
  double name(double x, double y) { return __builtin_##name(x, y); }
// clang-format off
REAL1(asinh) REAL1(cos) REAL1(cosh) REAL1(exp) REAL1(fabs) REAL1(log) REAL1(log1p) REAL1(sin)
REAL1(sinh) REAL1(sqrt) REAL1(tan) REAL2(atan2) REAL2(copysign) REAL2(fmax) REAL2(hypot)
    // clang-format on

    template <class T>
    struct complex {
  T x, y;
};

// The functions for one precision. They never compute in another, which a device may lack.
template <class T> struct in {
  using Z = complex<T>;
  static constexpr bool is_float = sizeof(T) == 4;
  static constexpr T zero = 0, half = 0.5, one = 1;
  static constexpr T infinity = __builtin_inf(), nan = __builtin_nan("");
  static constexpr T epsilon = is_float ? __FLT_EPSILON__ : __DBL_EPSILON__;
  // Sums of numbers above `huge` may overflow, and numbers below `tiny` may lose digits.
  static constexpr T huge = (is_float ? __FLT_MAX__ : __DBL_MAX__) / 4;
  static constexpr T tiny = (is_float ? __FLT_MIN__ : __DBL_MIN__) / epsilon;
  static constexpr T largest_exponent = is_float ? 88 : 709;
  static constexpr T ln2 = 0.6931471805599453, half_pi = 1.5707963267948966;

  static bool is_inf(T x) { return fabs(x) == infinity; }
  static bool is_finite(T x) { return fabs(x) < infinity; }
  static bool is_nan(T x) { return x != x; }
  static T extent(Z z) { return fmax(fabs(z.x), fabs(z.y)); }
  static Z scaled(Z z, T by) { return {z.x * by, z.y * by}; }
  static Z swapped(Z z) { return {z.y, z.x}; }
  static Z product(Z z, Z w) { return {z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x}; }

  // Which way an infinity points, with parts of 0 and 1. Any other number only loses its NaNs.
  static Z direction(Z z) {
    const auto part = [&](T x) {
      return is_inf(extent(z)) || is_nan(x) ? copysign(is_inf(x) ? one : zero, x) : x;
    };
    return {part(z.x), part(z.y)};
  }

  static Z multiply(Z z, Z w) {
    const Z plain = product(z, w);
    const bool is_lost = is_nan(plain.x) && is_nan(plain.y);
    const T largest = extent(z) * extent(w);
    const bool is_infinite = is_inf(extent(z)) || is_inf(extent(w)) || is_inf(largest);
    return is_lost && is_infinite ? scaled(product(direction(z), direction(w)), infinity) : plain;
  }

  // Smith's method, which never squares the divisor.
  static Z quotient(Z z, Z w) {
    const T top = extent(z) > huge ? half : one, bottom = extent(w) > huge ? half : one;
    z = scaled(z, top), w = scaled(w, bottom);
    if (fabs(w.x) < fabs(w.y)) z = {z.y, -z.x}, w = {w.y, -w.x};
    const T ratio = w.y / w.x, divisor = w.x + w.y * ratio;
    return scaled({(z.x + z.y * ratio) / divisor, (z.y - z.x * ratio) / divisor}, bottom / top);
  }

  static Z divide(Z z, Z w) {
    const Z plain = quotient(z, w);
    if (!is_nan(plain.x) || !is_nan(plain.y)) return plain;
    if (w.x == 0 && w.y == 0) return scaled(z, copysign(infinity, w.x));
    const bool grows = is_inf(extent(z)) && is_finite(w.x) && is_finite(w.y);
    const bool shrinks = is_inf(extent(w)) && is_finite(z.x) && is_finite(z.y);
    if (!grows && !shrinks) return plain;
    const Z from = grows ? direction(z) : scaled(z, half);
    return scaled(product(from, direction({w.x, -w.y})), grows ? infinity : zero);
  }

  static Z cproj(Z z) { return is_inf(extent(z)) ? Z{infinity, copysign(zero, z.y)} : z; }

  static Z csqrt(Z z) {
    if (is_inf(z.y)) return {infinity, z.y};
    const T root = extent(z) > huge ? half : extent(z) < tiny ? 1 / epsilon : one;
    const Z w = scaled(z, root * root);
    const T large = sqrt((hypot(w.x, w.y) + fabs(w.x)) * half) / root;
    const T small = large == 0 ? zero : fabs(z.y) / (2 * large);
    return z.x < 0 ? Z{small, copysign(large, z.y)} : Z{large, copysign(small, z.y)};
  }

  // `w` times e to the `x`, which by itself may overflow.
  static Z times_exp(Z w, T x) {
    const bool splits = x > largest_exponent;
    const T factor = exp(splits ? x * half : x);
    return scaled(scaled(w, factor), splits ? factor : one);
  }

  static Z cexp(Z z) {
    if (is_inf(z.x) && !is_finite(z.y)) return z.x < 0 ? Z{0, 0} : Z{z.x, nan};
    const Z w = times_exp({cos(z.y), sin(z.y)}, z.x);
    return {w.x, z.y == 0 ? z.y : w.y};
  }

  static T log_abs(Z z) {
    const T large = extent(z), small = large == fabs(z.x) ? z.y : z.x;
    if (large > half && large < 2) return log1p((large - 1) * (large + 1) + small * small) * half;
    if (large < tiny) return log(hypot(z.x / epsilon, z.y / epsilon)) + log(epsilon);
    const T by = large > huge ? half : one;
    return log(hypot(z.x * by, z.y * by)) + (large > huge ? ln2 : zero);
  }

  static Z clog(Z z) { return {log_abs(z), atan2(z.y, z.x)}; }
  static Z cpow(Z z, Z w) { return cexp(multiply(w, clog(z))); }

  // `sinh(x) * w.x` and `cosh(x) * w.y`.
  static Z hyperbolic(Z w, T x) {
    if (fabs(x) > largest_exponent)
      return times_exp({w.x * copysign(half, x), w.y * half}, fabs(x));
    return {sinh(x) * w.x, cosh(x) * w.y};
  }

  static Z csinh(Z z) {
    if (!is_finite(z.y) && (z.x == 0 || is_inf(z.x))) return {z.x, nan};
    const Z w = hyperbolic({cos(z.y), sin(z.y)}, z.x);
    return {w.x, z.y == 0 ? z.y : w.y};
  }

  static Z ccosh(Z z) {
    if (!is_finite(z.y)) return {is_inf(z.x) ? infinity : nan, z.x == 0 ? zero : nan};
    const Z w = hyperbolic({sin(z.y), cos(z.y)}, z.x);
    return {w.y, z.y == 0 ? z.y * copysign(one, z.x) : w.x};
  }

  static Z ctanh(Z z) {
    if (!is_finite(z.y) && is_inf(z.x)) return {copysign(one, z.x), copysign(zero, z.y)};
    const T t = tan(z.y), secant2 = 1 + t * t;
    if (fabs(z.x) > (is_float ? 9 : 19) && is_finite(z.y))
      return {copysign(one, z.x), 4 * t / secant2 * exp(-2 * fabs(z.x))};
    const T s = sinh(z.x), divisor = 1 + secant2 * s * s;
    return {z.x == 0 ? z.x : secant2 * sqrt(1 + s * s) * s / divisor, z.y == 0 ? z.y : t / divisor};
  }

  static Z csin(Z z) { return swapped(csinh(swapped(z))); }
  static Z ccos(Z z) { return ccosh({-z.y, z.x}); }
  static Z ctan(Z z) { return swapped(ctanh(swapped(z))); }

  // Beside such a number, 1 counts for nothing.
  static bool is_far(Z z) { return extent(z) > 1 / epsilon; }

  static Z casin(Z z) {
    if (is_far(z)) return {atan2(z.x, fabs(z.y)), copysign(log_abs(z) + ln2, z.y)};
    const Z below = csqrt({1 - z.x, -z.y}), above = csqrt({1 + z.x, z.y});
    return {z.x == 0 ? z.x : atan2(z.x, below.x * above.x - below.y * above.y),
            copysign(asinh(below.x * above.y - below.y * above.x), z.y)};
  }

  static Z cacos(Z z) {
    if (is_far(z)) return {atan2(fabs(z.y), z.x), copysign(log_abs(z) + ln2, -z.y)};
    const Z below = csqrt({1 - z.x, -z.y}), above = csqrt({1 + z.x, z.y});
    return {z.x == 0 ? half_pi : 2 * atan2(below.x, above.x),
            copysign(asinh(above.x * below.y - above.y * below.x), -z.y)};
  }

  static Z catanh(Z z) {
    const T x = fabs(z.x), gap = 1 - x;
    if (is_far(z)) {
      const T length = hypot(x * half, z.y * half);
      return {copysign(is_inf(length) ? zero : x / length / length / 4, z.x),
              is_nan(z.y) || (is_nan(x) && !is_inf(z.y)) ? nan : copysign(half_pi, z.y)};
    }
    const T real = gap == 0 && fabs(z.y) < epsilon ? (ln2 - log(fabs(z.y))) * half
                                                   : log1p(4 * x / (gap * gap + z.y * z.y)) / 4;
    return {copysign(x == 0 ? x : real, z.x), atan2(2 * z.y, gap * (1 + x) - z.y * z.y) * half};
  }

  static Z casinh(Z z) { return swapped(casin(swapped(z))); }
  static Z catan(Z z) { return swapped(catanh(swapped(z))); }
  static Z cacosh(Z z) {
    const Z w = cacos(z);
    return {fabs(w.y), copysign(w.x, z.y)};
  }
};

template <class T> auto to_c(complex<T> z) { return __builtin_complex(z.x, z.y); }

} // namespace

#define PARTS(z) {__real__ z, __imag__ z}
#define COMPLEX1(T, symbol, name)                                                                  \
  _Complex T symbol(_Complex T z) { return to_c(in<T>::name(PARTS(z))); }
#define BOTH(name) COMPLEX1(float, name##f, name) COMPLEX1(double, name, name)
#define OTHERS(T, f, mode)                                                                         \
  T cabs##f(_Complex T z) { return hypot(__real__ z, __imag__ z); }                                \
  T carg##f(_Complex T z) { return atan2(__imag__ z, __real__ z); }                                \
  _Complex T cpow##f(_Complex T z, _Complex T w) { return to_c(in<T>::cpow(PARTS(z), PARTS(w))); } \
  _Complex T __mul##mode(T a, T b, T c, T d) { return to_c(in<T>::multiply({a, b}, {c, d})); }     \
  _Complex T __div##mode(T a, T b, T c, T d) { return to_c(in<T>::divide({a, b}, {c, d})); }

extern "C" {
// clang-format off
BOTH(cproj) BOTH(csqrt) BOTH(cexp) BOTH(clog)
BOTH(csinh) BOTH(ccosh) BOTH(ctanh) BOTH(csin) BOTH(ccos) BOTH(ctan)
BOTH(casinh) BOTH(cacosh) BOTH(catanh) BOTH(casin) BOTH(cacos) BOTH(catan)
OTHERS(float, f, sc3) OTHERS(double, , dc3)
// clang-format on
}
