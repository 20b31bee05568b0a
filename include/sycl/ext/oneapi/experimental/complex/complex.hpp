// The scalar part of sycl_ext_oneapi_complex. std::complex does the arithmetic.
#pragma once

#include <complex>

#include <sycl/sycl.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

template <class T> class complex {
  static_assert(std::is_same_v<T, half> || std::is_same_v<T, float> || std::is_same_v<T, double>,
                "the parts of a complex number must be half, float or double");

public:
  using value_type = T;
  // What it is computed in.
  using falx_standard = std::complex<std::conditional_t<std::is_same_v<T, half>, float, T>>;

  constexpr complex(T real = T(), T imag = T()) : real_(real), imag_(imag) {}
  template <class X>
  constexpr complex(const complex<X> &other) : real_(T(other.real())), imag_(T(other.imag())) {}
  template <class X>
  constexpr complex(const std::complex<X> &other)
      : real_(T(other.real())), imag_(T(other.imag())) {}
  template <class X> constexpr operator std::complex<X>() const { return {X(real_), X(imag_)}; }

  constexpr T real() const { return real_; }
  constexpr T imag() const { return imag_; }
  void real(T value) { real_ = value; }
  void imag(T value) { imag_ = value; }
  constexpr falx_standard falx_widened() const { return {real_, imag_}; }

  complex &operator=(T value) { return *this = complex(value); }

#define FALX_ARITHMETIC(op)                                                                        \
  friend complex operator op(const complex &z, const complex &w) {                                 \
    return z.falx_widened() op w.falx_widened();                                                   \
  }                                                                                                \
  friend complex operator op(const complex &z, T y) {                                              \
    return z.falx_widened() op typename falx_standard::value_type(y);                              \
  }                                                                                                \
  friend complex operator op(T x, const complex &w) {                                              \
    return typename falx_standard::value_type(x) op w.falx_widened();                              \
  }                                                                                                \
  friend complex &operator op## = (complex & z, T y) { return z = z op y; }                        \
  template <class X> friend complex &operator op## = (complex & z, const complex<X> &w) {          \
    return z = z op complex(w);                                                                    \
  }
  FALX_ARITHMETIC(+)
  FALX_ARITHMETIC(-)
  FALX_ARITHMETIC(*)
  FALX_ARITHMETIC(/)
#undef FALX_ARITHMETIC

  friend complex operator+(const complex &z) { return z; }
  friend complex operator-(const complex &z) { return {-z.real_, -z.imag_}; }
  friend constexpr bool operator==(const complex &z, const complex &w) {
    return z.real_ == w.real_ && z.imag_ == w.imag_;
  }
  friend constexpr bool operator!=(const complex &z, const complex &w) { return !(z == w); }

  template <class Char, class Traits>
  friend std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in,
                                                      complex &z) {
    if (falx_standard read; in >> read) z = read;
    return in;
  }
  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out,
                                                      const complex &z) {
    return out << z.falx_widened();
  }
  friend const stream &operator<<(const stream &out, const complex &z) {
    return out << "(" << z.real_ << "," << z.imag_ << ")";
  }

private:
  T real_, imag_;
};

#define FALX_FUNCTION(Result, name)                                                                \
  template <class T> Result name(const complex<T> &z) { return std::name(z.falx_widened()); }
#define FALX_REAL(name) FALX_FUNCTION(T, name)
#define FALX_COMPLEX(name) FALX_FUNCTION(complex<T>, name)
// clang-format off
FALX_REAL(real) FALX_REAL(imag) FALX_REAL(abs) FALX_REAL(arg) FALX_REAL(norm)
FALX_COMPLEX(conj) FALX_COMPLEX(proj) FALX_COMPLEX(exp) FALX_COMPLEX(log) FALX_COMPLEX(log10)
FALX_COMPLEX(sqrt) FALX_COMPLEX(sin) FALX_COMPLEX(cos) FALX_COMPLEX(tan) FALX_COMPLEX(asin)
FALX_COMPLEX(acos) FALX_COMPLEX(atan) FALX_COMPLEX(sinh) FALX_COMPLEX(cosh) FALX_COMPLEX(tanh)
FALX_COMPLEX(asinh) FALX_COMPLEX(acosh) FALX_COMPLEX(atanh)
// clang-format on
#undef FALX_COMPLEX
#undef FALX_REAL
#undef FALX_FUNCTION

                    template <class T>
                    complex<T> polar(const T &rho, const T &theta = T()) {
  return {rho * sycl::cos(theta), rho * sycl::sin(theta)};
}

template <class T> complex<T> pow(const complex<T> &x, const complex<T> &y) {
  return std::pow(x.falx_widened(), y.falx_widened());
}
template <class T> complex<T> pow(const complex<T> &x, const typename complex<T>::value_type &y) {
  return experimental::pow(x, complex<T>(y));
}
template <class T> complex<T> pow(const typename complex<T>::value_type &x, const complex<T> &y) {
  return experimental::pow(complex<T>(x), y);
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
