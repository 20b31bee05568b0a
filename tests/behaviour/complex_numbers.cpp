// std::complex gives in kernels what the host's C library gives, at the edges too.
#include "kernel_check.hpp"

#include <sycl/ext/oneapi/experimental/complex/complex.hpp>

#include <complex>

namespace {

enum { multiply, divide, first_function, functions = first_function + 16 };

template <class T> std::complex<T> apply(int which, std::complex<T> z, std::complex<T> w) {
  switch (which) {
  case multiply:
    return z * w;
  case divide:
    return z / w;
  case 2:
    return std::sqrt(z);
  case 3:
    return std::exp(z);
  case 4:
    return std::log(z);
  case 5:
    return std::sinh(z);
  case 6:
    return std::cosh(z);
  case 7:
    return std::tanh(z);
  case 8:
    return std::sin(z);
  case 9:
    return std::cos(z);
  case 10:
    return std::tan(z);
  case 11:
    return std::asinh(z);
  case 12:
    return std::acosh(z);
  case 13:
    return std::atanh(z);
  case 14:
    return std::asin(z);
  case 15:
    return std::acos(z);
  case 16:
    return std::atan(z);
  default:
    return std::proj(z);
  }
}

// Compares the real parts. The standard leaves some signs open, unless `is_ordinary`.
template <class T> bool is_close(std::complex<T> got, std::complex<T> wanted, bool is_ordinary) {
  const T x = got.real(), y = wanted.real();
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) && std::isnan(y);
  const auto finite = [](T part) { return std::isfinite(part) ? std::abs(part) : T(0); };
  const T scale = std::max(finite(y), finite(wanted.imag()));
  const bool has_sign = is_ordinary || (y != 0 && !std::isnan(wanted.imag()));
  if (has_sign && std::signbit(x) != std::signbit(y)) return false;
  const T limit = 16 * std::numeric_limits<T>::epsilon() * scale + std::numeric_limits<T>::min();
  return std::abs(x) == std::abs(y) || std::abs(std::abs(x) - std::abs(y)) <= limit;
}

template <class T> void compare() {
  using limits = std::numeric_limits<T>;
  using Z = std::complex<T>;
  std::vector<T> parts{limits::quiet_NaN()};
  for (T x : {T(0), T(1e-20), T(0.3), T(1), T(2.5), T(40), std::log(limits::max()) + T(0.2),
              limits::max(), limits::infinity()})
    parts.insert(parts.end(), {x, -x});
  const T others[] = {0, 2, -limits::infinity(), limits::quiet_NaN()};
  struct Case {
    int which;
    Z z, w, result;
  };
  std::vector<Case> all;
  for (T x : parts)
    for (T y : parts) {
      for (int which = first_function; which < functions; ++which)
        all.push_back({which, {x, y}, {}, {}});
      if (std::abs(x) == limits::max() || std::abs(y) == limits::max()) continue;
      for (int k = 0; k < 32; ++k)
        all.push_back({k / 16, {x, y}, {others[k % 4], others[k / 4 % 4]}, {}});
    }
  all.push_back({divide, {limits::max(), limits::max()}, {limits::max(), limits::max() / 2}, {}});
  check::shared_array<Case> cases(all.size());
  std::copy(all.begin(), all.end(), cases.begin());
  check::queue()
      .parallel_for(
          all.size(),
          [c = cases.data()](sycl::id<1> i) { c[i].result = apply(c[i].which, c[i].z, c[i].w); })
      .wait_and_throw();

  int wrong = 0;
  for (const auto &[which, z, w, got] : cases) {
    const Z wanted = apply(which, z, w);
    const bool is_ordinary =
        which >= first_function && std::isfinite(z.real()) && std::isfinite(z.imag());
    const auto swapped = [](Z z) { return Z(z.imag(), z.real()); };
    if (is_close(got, wanted, is_ordinary) && is_close(swapped(got), swapped(wanted), is_ordinary))
      continue;
    if (++wrong < 30) std::cerr << which << z << w << " gave " << got << ", not " << wanted << '\n';
  }
  CHECK_EQ(wrong, 0);
}

} // namespace

TEST_CASE("complex<float> keeps infinities, signs and its range") { compare<float>(); }
TEST_CASE("complex<double> keeps infinities, signs and its range") { compare<double>(); }

TEST_CASE("the extension's complex numbers mix with real ones and with the standard's") {
  check::on_host_and_device([](int &failed, int one) {
    namespace ext = sycl::ext::oneapi::experimental;
    ext::complex<float> z(3 * one, 4), w = std::complex<float>(one, -2);
    EXPECT(z * w == ext::complex<float>(11, -2) && 2 * z - 1 == ext::complex<float>(5, 8));
    EXPECT(ext::norm(z) == 25 && ext::conj(z) + z == 6 && ext::abs(z / w * w - z) < 1e-5f);
    z += w;
    z /= 2;
    EXPECT(std::complex<float>(z) == std::complex<float>(2, 1) && -z != z);
    EXPECT(ext::abs(ext::pow(ext::sqrt(z), 2) - ext::exp(ext::log(z))) < 1e-5f);
  });
}

int main() { return check::run_cases(); }
