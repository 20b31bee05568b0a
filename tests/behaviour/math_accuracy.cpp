// The maths functions against `long double`, in kernels and on the host. The bounds are those of
// OpenCL's full profile, but tighter for `sqrt`, `length` and `half`.
#include "kernel_check.hpp"

#include <cmath>
#include <random>

namespace {

using exact = long double;
constexpr exact pi = 3.141592653589793238462643383279502884L;

exact exact_sinpi(exact x) {
  const exact turn = std::remainder(x, 2.0L);
  if (turn == std::rint(turn)) return std::copysign(0.0L, x);
  return std::sin(pi * (std::fabs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn));
}

exact exact_cospi(exact x) {
  const exact turn = std::fabs(std::remainder(x, 2.0L));
  return turn < 0.25L ? std::cos(pi * turn) : std::sin(pi * (0.5L - turn));
}

exact exact_powr(exact x, exact y) { return x < 0 ? NAN : std::exp2(y * std::log2(x)); }

exact exact_rootn(exact x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return NAN;
  const exact root = std::pow(std::fabs(x), 1.0L / n);
  return n % 2 == 0 ? root : std::copysign(root, x);
}

exact exact_fract(exact x) {
  return x == 0 || std::isinf(x) ? std::copysign(0.0L, x) : x - std::floor(x);
}

// The C library promises only three bits.
int exact_quotient(exact x, exact y) {
  int quotient = 0;
  return std::isnan(std::remquo(x, y, &quotient)) ? 0 : quotient % 8;
}

exact by_magnitude(exact x, exact y, bool larger) {
  if (std::fabs(x) == std::fabs(y) || std::isunordered(x, y))
    return larger ? std::fmax(x, y) : std::fmin(x, y);
  return (std::fabs(x) > std::fabs(y)) == larger ? x : y;
}

// Both results of a function that writes one through a pointer.
template <class Second, class Function> auto both_results(Function function) {
  Second second{};
  const auto first = function(&second);
  return std::pair(first, second);
}
#define BOTH(Second, name, ...) both_results<Second>([=](auto *p) { return name(__VA_ARGS__, p); })

// A call, its exact value, and its bound in units in the last place. 0.5 is correct rounding.
// clang-format off
#define FUNCTIONS(each)                                                                            \
  each(acos(x), std::acos(x), 4) each(acosh(x), std::acosh(x), 4)                                  \
  each(acospi(x), std::acos(x) / pi, 5) each(asin(x), std::asin(x), 4)                             \
  each(asinh(x), std::asinh(x), 4) each(asinpi(x), std::asin(x) / pi, 5)                           \
  each(atan(x), std::atan(x), 5) each(atanh(x), std::atanh(x), 5)                                  \
  each(atanpi(x), std::atan(x) / pi, 5) each(atan2(x, y), std::atan2(x, y), 6)                     \
  each(atan2pi(x, y), std::atan2(x, y) / pi, 6) each(cbrt(x), std::cbrt(x), 2)                     \
  each(ceil(x), std::ceil(x), 0) each(copysign(x, y), std::copysign(x, y), 0)                      \
  each(cos(x), std::cos(x), 4) each(cosh(x), std::cosh(x), 4) each(cospi(x), exact_cospi(x), 4)    \
  each(erf(x), std::erf(x), 16) each(erfc(x), std::erfc(x), 16) each(exp(x), std::exp(x), 3)       \
  each(exp2(x), std::exp2(x), 3) each(exp10(x), std::pow(10.0L, x), 3)                             \
  each(expm1(x), std::expm1(x), 3) each(fabs(x), std::fabs(x), 0)                                  \
  each(fdim(x, y), std::fdim(x, y), 0.501) each(floor(x), std::floor(x), 0)                        \
  each(fma(x, y, x), std::fma(x, y, x), 0.501) each(fmod(x, y), std::fmod(x, y), 0)                \
  each(hypot(x, y), std::hypot(x, y), 4) each(ldexp(x, n), std::ldexp(x, n), 0.5)                  \
  each(log(x), std::log(x), 3) each(log2(x), std::log2(x), 3) each(log10(x), std::log10(x), 3)     \
  each(log1p(x), std::log1p(x), 2) each(logb(x), std::logb(x), 0)                                  \
  each(pow(x, y), std::pow(x, y), 16) each(pown(x, n), std::pow(x, exact(n)), 16)                  \
  each(powr(x, y), exact_powr(x, y), 16) each(remainder(x, y), std::remainder(x, y), 0)            \
  each(rint(x), std::rint(x), 0) each(rootn(x, n), exact_rootn(x, n), 16)                          \
  each(round(x), std::round(x), 0) each(rsqrt(x), 1 / std::sqrt(x), 2)                             \
  each(sin(x), std::sin(x), 4) each(sinh(x), std::sinh(x), 4) each(sinpi(x), exact_sinpi(x), 4)    \
  each(sqrt(x), std::sqrt(x), 0.501) each(tan(x), std::tan(x), 5) each(tanh(x), std::tanh(x), 5)   \
  each(tanpi(x), exact_sinpi(x) / exact_cospi(x), 6) each(tgamma(x), std::tgamma(x), 16)           \
  each(trunc(x), std::trunc(x), 0) each(degrees(x), x * 180 / pi, 2)                               \
  each(radians(x), x * pi / 180, 2) each(length(sycl::vec(x, x)), std::hypot(x, x), 2.5)           \
  each(native::exp2(fabs(x)), std::exp2(std::fabs(x)), 8192)                                       \
  each(half_precision::sqrt(fabs(x) + 1), std::sqrt(std::fabs(x) + 1), 8192)                       \
  each(pow(x, T(7)), std::pow(x, 7.0L), 16) each(pow(x, T(-4)), std::pow(x, -4.0L), 16)            \
  each(pow(x, T(2.5)), std::pow(x, 2.5L), 16) each(pow(x, T(-1.5)), std::pow(x, -1.5L), 16)        \
  each(lgamma(fabs(x)), std::lgamma(std::fabs(x)), 16)                                             \
  each(fmax(x, y), std::fmax(x, y), 0) each(fmin(x, y), std::fmin(x, y), 0)                        \
  each(maxmag(x, y), by_magnitude(x, y, true), 0) each(minmag(x, y), by_magnitude(x, y, false), 0)
#define PAIRS(each)                                                                                \
  each(BOTH(T, sycl::sincos, x).first, std::sin(x), 4)                                             \
  each(BOTH(T, sycl::sincos, x).second, std::cos(x), 4)                                            \
  each(BOTH(T, sycl::modf, x).first, BOTH(exact, std::modf, x).first, 0)                           \
  each(BOTH(T, sycl::modf, x).second, std::trunc(x), 0)                                            \
  each(BOTH(T, sycl::fract, x).first, exact_fract(x), 1)                                           \
  each(BOTH(int, sycl::frexp, x).first, BOTH(int, std::frexp, x).first, 0)                         \
  each(BOTH(int, sycl::frexp, x).second, BOTH(int, std::frexp, x).second, 0)                       \
  each(BOTH(int, sycl::remquo, x, y).first, std::remainder(x, y), 0)                               \
  each(BOTH(int, sycl::remquo, x, y).second % 8, exact_quotient(x, y), 0)
// clang-format on

struct function {
  const char *call;
  exact (*expected)(exact x, exact y, int n);
  double bound;

  // Nothing says which of two zeros is the larger.
  bool zero_has_sign() const {
    const auto is = [this](const char *name) { return std::string_view(call).find(name) == 0; };
    return !is("fmax") && !is("fmin") && !is("maxmag") && !is("minmag");
  }
};

#define DESCRIBE(call, value, bound)                                                               \
  {#call,                                                                                          \
   [](exact x, [[maybe_unused]] exact y, [[maybe_unused]] int n) -> exact { return value; },       \
   bound},
const function functions[] = {FUNCTIONS(DESCRIBE) PAIRS(DESCRIBE)};
constexpr std::size_t function_count = std::size(functions);

template <class T> struct arguments {
  T x, y;
  int n;
};

template <class T> void evaluate(const arguments<T> &given, T *out) {
  const T x = given.x, y = given.y;
  const int n = given.n;
#define EVALUATE(call, value, bound) *out++ = sycl::call;
  FUNCTIONS(EVALUATE)
#define EVALUATE_PAIR(call, value, bound) *out++ = call;
  PAIRS(EVALUATE_PAIR)
}

// Every pair of special values, then seeded values: near zero, moderate, and of any magnitude.
template <class T> std::vector<arguments<T>> sample() {
  using limits = std::numeric_limits<T>;
  std::vector<T> special{limits::quiet_NaN()};
  for (T value : {T(0), T(0.25), T(0.5), T(1), T(1.5), T(2), T(2.5), T(3), limits::denorm_min(),
                  limits::min(), limits::max(), limits::infinity()})
    special.insert(special.end(), {value, -value});

  std::vector<arguments<T>> all;
  for (T x : special) {
    int n = -12;
    for (T y : special) all.push_back({x, y, n++});
  }
  for (int n : {INT32_MIN, INT32_MAX, (1 << 24) + 1, (1 << 29) + 31})
    for (T x : {T(-1), T(1 - limits::epsilon() / 2), T(-1 - limits::epsilon())})
      all.push_back({x, 1, n});

  std::mt19937 random(2020);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(random);
  };
  const auto any_magnitude = [&] {
    const double exponent = between(limits::min_exponent - limits::digits, limits::max_exponent);
    return T(std::copysign(std::exp2(exponent), between(-1, 1)));
  };
  for (int i = 0; i < 700; ++i) {
    const int n = static_cast<int>(between(-40, 40));
    all.push_back({T(between(-1.1, 1.1)), T(between(-30, 30)), n});
    all.push_back({T(between(-40, 40)), T(between(-4, 4)), n / 4});
    all.push_back({any_magnitude(), any_magnitude(), n});
  }
  // Beside the roots of the sine and the cosine, at the ends of the exponentials' ranges, and
  // where the logarithm's error counts most in a power.
  for (int i = 0; i < 200; ++i) {
    const double top = limits::max_exponent, base = between(0.5, 2);
    all.push_back({T(std::floor(std::exp2(between(0, std::min(top - 2, 44.0)))) * pi / 2), 3, i});
    all.push_back({T(between(-1.1, 1.1) * top), T(between(-4, 4)), -i});
    all.push_back({T(base), T(between(-top, top) / std::log2(base)), i});
  }
  return all;
}

// Infinite for a wrong NaN, infinity or sign of zero.
template <class T> exact error_in_ulps(T result, exact expected, bool zero_has_sign) {
  using limits = std::numeric_limits<T>;
  const exact actual = static_cast<double>(result);
  if (std::isnan(expected) || std::isnan(actual))
    return std::isnan(expected) && std::isnan(actual) ? 0 : INFINITY;
  if (expected == 0 && zero_has_sign && std::signbit(expected) != std::signbit(actual))
    return INFINITY;
  if (std::isinf(expected)) return actual == expected ? 0 : INFINITY;

  // An overflow counts as the first power of two that is out of range.
  const exact ceiling = std::ldexp(1.0L, limits::max_exponent);
  const exact difference =
      std::clamp(actual, -ceiling, ceiling) - std::clamp(expected, -ceiling, ceiling);
  const int binade =
      std::clamp(std::ilogb(expected), limits::min_exponent - 1, limits::max_exponent - 1);
  return std::ldexp(std::fabs(difference), limits::digits - 1 - binade);
}

// Only a device that does not claim to keep subnormal floats may, and few of those do.
template <class T> bool flushes_subnormals() {
  const auto has = check::queue().get_device().get_info<sycl::info::device::single_fp_config>();
  if (sizeof(T) != 4 || std::count(has.begin(), has.end(), sycl::info::fp_config::denorm))
    return false;
  check::shared_array<float> x(2, std::numeric_limits<float>::min());
  check::queue().single_task([at = x.data()] { at[0] = at[0] * 1.5f - at[1]; }).wait_and_throw();
  return x[0] == 0;
}

template <class T> void check_accuracy() {
  const auto is_lost = [flushes = flushes_subnormals<T>()](exact x) {
    return flushes && x != 0 && std::fabs(x) <= std::numeric_limits<float>::min();
  };
  const std::vector<arguments<T>> inputs = sample<T>();
  check::shared_array<arguments<T>> given(inputs.size());
  check::shared_array<T> results(inputs.size() * function_count);
  std::vector<T> on_host(inputs.size() * function_count);
  std::copy(inputs.begin(), inputs.end(), given.begin());
  check::queue()
      .parallel_for(inputs.size(),
                    [in = given.data(), out = results.data()](sycl::id<1> i) {
                      evaluate(in[i], out + i * function_count);
                    })
      .wait_and_throw();
  for (std::size_t i = 0; i < inputs.size(); ++i) evaluate(inputs[i], &on_host[i * function_count]);

  for (std::size_t f = 0; f < function_count; ++f) {
    const bool zero_has_sign = functions[f].zero_has_sign();
    exact worst = sizeof(T) == 2 ? std::min(functions[f].bound, 1.0) : functions[f].bound;
    std::string complaint;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto [x, y, n] = inputs[i];
      const exact expected = functions[f].expected(double(x), double(y), n);
      // A remainder is at most half of `y`, and `remquo` rounds its quotient by that.
      if (is_lost(double(x)) || is_lost(double(y) / 2) || is_lost(expected)) continue;
      for (const T *all : {results.data(), on_host.data()}) {
        const T result = all[i * function_count + f];
        const exact error = error_in_ulps(result, expected, zero_has_sign);
        if (error <= worst) continue;
        worst = error;
        complaint = functions[f].call + (" is " + check::show(error)) +
                    " ulp off at x = " + check::show(x) + ", y = " + check::show(y) +
                    ", n = " + check::show(n) + (all == results.data() ? ": " : " on the host: ") +
                    check::show(result);
      }
    }
    if (!complaint.empty()) check::fail(__FILE__, __LINE__, complaint);
  }
}

// SYCL asks for none of this, but programs truncate such results to integers.
template <class T> void check_exact_cases() {
  const auto run = [](std::vector<std::array<T, 3>> cases, auto function, int line) {
    check::shared_array<std::array<T, 3>> all(cases.size());
    std::copy(cases.begin(), cases.end(), all.begin());
    check::queue()
        .parallel_for(cases.size(), [=, at = all.data()](
                                        sycl::id<1> i) { at[i][2] = function(at[i][0], at[i][1]); })
        .wait_and_throw();
    const auto *wrong = std::mismatch(all.begin(), all.end(), cases.begin()).first;
    if (wrong == all.end()) return;
    const auto [x, y, result] = *wrong;
    check::fail(__FILE__, line,
                check::show(x) + " and " + check::show(y) + " give " + check::show(result));
  };
  const exact limit = std::ldexp(1.0L, std::numeric_limits<T>::digits);
  std::vector<std::array<T, 3>> powers, roots, cubes, tens, logarithms, factorials;
  for (int base = 2; base < 4096; ++base) {
    int n = 1;
    for (exact power = base; power < limit; power *= base, ++n) {
      powers.push_back({T(base), T(n), T(power)});
      powers.push_back({T(-base) / 8, T(n), T(std::ldexp(n % 2 ? -power : power, -3 * n))});
      if (n == 2) powers.push_back({T(power), T(0.5), T(base)});
      if (n == 3) cubes.push_back({T(-power), 0, T(-base)});
      if (base == 10) tens.push_back({T(n), 0, T(power)});
      if (base == 10) logarithms.push_back({T(power), 0, T(n)});
    }
    if (base < 500) roots.push_back({T(3 * base), T(4 * base), T(5 * base)});
  }
  for (exact n = 1, product = 1; product < limit; product *= n++)
    factorials.push_back({T(n), 0, T(product)});
  run(powers, [](T x, T y) { return sycl::pow(x, y); }, __LINE__);
  run(roots, [](T x, T y) { return sycl::hypot(x, y); }, __LINE__);
  run(cubes, [](T x, T) { return sycl::cbrt(x); }, __LINE__);
  run(tens, [](T x, T) { return sycl::exp10(x); }, __LINE__);
  run(logarithms, [](T x, T) { return sycl::log10(x); }, __LINE__);
  run(factorials, [](T x, T) { return sycl::tgamma(x); }, __LINE__);
}

// Those that take a different way in one lane, or for rare arguments.
template <class T> std::array<T, 8> of_each_kind(T x, T y) {
  return {sycl::sin(x),   sycl::exp(x), sycl::log(x),    sycl::pow(x, y),
          sycl::rsqrt(x), sycl::erf(x), sycl::tgamma(x), sycl::fmod(x, y)};
}

template <class T> void check_same_bits_in_one_lane() {
  const std::vector<arguments<T>> inputs = sample<T>();
  const std::size_t count = inputs.size();
  check::shared_array<arguments<T>> given(count);
  check::shared_array<std::array<T, 8>> wide(count), alone(count);
  std::copy(inputs.begin(), inputs.end(), given.begin());
  const arguments<T> *in = given.data();
  check::queue().parallel_for(
      count, [=, out = wide.data()](sycl::id<1> i) { out[i] = of_each_kind(in[i].x, in[i].y); });
  check::queue()
      .single_task([=, out = alone.data()] {
        for (std::size_t i = 0; i < count; ++i) out[i] = of_each_kind(in[i].x, in[i].y);
      })
      .wait_and_throw();
  const auto same = [](T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  std::size_t alike = 0;
  for (std::size_t i = 0; i < count; ++i)
    alike += std::equal(wide[i].begin(), wide[i].end(), alone[i].begin(), same);
  CHECK_EQ(alike, count);
}

bool has_own_formulas() { return check::queue().get_backend() == sycl::backend::ext_falx_cpu; }

} // namespace

TEST_CASE("functions of float are within their bounds") { check_accuracy<float>(); }
TEST_CASE("functions of double are within their bounds") { check_accuracy<double>(); }
TEST_CASE("functions of half are within their bounds") { check_accuracy<sycl::half>(); }

TEST_CASE("the CPU's results are exact where they can be") {
  if (!has_own_formulas()) return;
  check_exact_cases<float>();
  check_exact_cases<double>();
}

TEST_CASE("the CPU's results are the same in one lane as in many") {
  if (!has_own_formulas()) return;
  check_same_bits_in_one_lane<float>();
  check_same_bits_in_one_lane<double>();
}

TEST_CASE("native functions are close for ordinary arguments") {
  check::on_host_and_device([](int &failed, int one) {
    for (int step = -40; step <= 40; ++step) {
      const float x = 0.37f * step * one, base = sycl::fabs(x) + 0.1f;
      EXPECT(sycl::fabs(sycl::native::sin(x) - sycl::sin(x)) < 1e-3f);
      EXPECT(sycl::fabs(sycl::native::cos(x) - sycl::cos(x)) < 1e-3f);
      EXPECT(sycl::fabs(sycl::native::powr(base, x) / sycl::pow(base, x) - 1) < 1e-3f);
    }
  });
}

int main() { return check::run_cases(); }
