// The C++ standard library in kernels, and its names beside SYCL's.
#include "kernel_check.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>
#include <optional>
#include <tuple>

namespace {

bool near(double actual, double expected) { return std::fabs(actual - expected) < 1e-5; }
template <class T> bool near(std::complex<T> actual, double real, double imaginary) {
  return near(actual.real(), real) && near(actual.imag(), imaginary);
}

// Programs have functions of their own with these names, and call them with loose types.
int step(int from, int by) { return from + by; }
long max(long x, long y) { return x > y ? x : y; }

} // namespace

TEST_CASE("calls are not ambiguous when both namespaces are in use") {
  check::on_host_and_device([](int &failed, int one) {
    using namespace std;
    using namespace sycl;
    const float f = 4 * one;
    const double d = 9 * one;
    EXPECT(sqrt(f) == 2 && sqrt(d) == 3 && sqrt(16 * one) == 4 && sqrt(half(f)) == 2);
    EXPECT(near(pow(f, 2), 16) && near(pow(2, one), 2) && fmax(f, d) == 9 && fma(f, f, 1) == 17);
    EXPECT(abs(-one) == 1 && abs(-f / 8) == 0.5 && abs(-3L) == 3 && fabs(-d) == 9);
    EXPECT(min(one, 2) == 1 && max(f, 5.0f) == 5 && clamp(d, 0.0, 2.0) == 2);
    EXPECT(min({3, one, 2}) == 1 && min(one, 2, greater<>()) == 2 && min<long>(-one, 2u) == -1);
    EXPECT(!isnan(f) && isfinite(d) && !signbit(f) && ldexp(f, one) == 8 && ilogb(d) == 3);
    int exponent = 0;
    EXPECT(frexp(f, &exponent) == 0.5f && exponent == 3 && plus<>()(one, 2) == 3);

    const float2 v(f, -f);
    EXPECT(check::holds(min(v, -v), -4, -4) && check::holds(clamp(v, v * 0, v * v), 4, 0));
    EXPECT(check::holds(max(mint2(one, 5), mint2(3)), 3, 5) && distance(v, v) == 0);
    EXPECT(check::holds(min(v.lo(), v.hi()), -4) && check::holds(abs(v), 4, 4));
  });
}

TEST_CASE("SYCL's functions keep float, and leave a program's own functions alone") {
  check::on_host_and_device([](int &failed, int one) {
    using namespace sycl;
    SAME_TYPE(sycl::pow(1.0f, 2), float);
    SAME_TYPE(sycl::fmax(1.0f, 2.0), double);
    SAME_TYPE(sycl::sqrt(2), double);
    SAME_TYPE(sycl::exp(half()), half);
    SAME_TYPE(sycl::abs(short()), short);
    SAME_TYPE((sycl::ldexp<float2, int2>(float2(), int2())), float2);
    SAME_TYPE(sycl::modf<float *>(1.0f, static_cast<float *>(nullptr)), float);
    EXPECT(abs(-0.5f * one) == 0.5f && sycl::min<int>(-one, std::size_t{3}) == -1);
    EXPECT(step(std::size_t{5}, one) == 6 && max(-one, 2u) == 2);
  });
}

TEST_CASE("<cmath> works in kernels") {
  check::on_host_and_device([](int &failed, int one) {
    const float f = 0.5f * one;
    const double d = 2.5 * one;
    EXPECT(near(std::sin(f), 0.4794255) && near(::cosf(f), 0.8775826) && near(::exp(d), 12.182494));
    EXPECT(near(std::atan2(f, d), 0.1973956) && near(std::erf(f), 0.5204999));
    EXPECT(near(std::log1p(d), 1.2527630) && near(std::cbrt(27.0 * one), 3));
    EXPECT(near(std::hypot(3.0f * one, 4.0f), 5) && near(std::tgamma(5.0 * one), 24));
    EXPECT(std::lround(d) == 3 && std::llrint(d) == 2 && std::lrint(f) == 0);
    EXPECT(std::nearbyint(d) == 2 && std::scalbn(f, 3) == 4 && std::fmod(d, 1) == 0.5);
    EXPECT(std::fdim(d, 1.0) == 1.5 && std::fpclassify(f) == FP_NORMAL &&
           std::isinf(d / (one - 1)));
    double whole = 0;
    int quotient = 0;
    EXPECT(std::modf(d, &whole) == 0.5 && whole == 2);
    EXPECT(std::remquo(d, 0.75, &quotient) == 0.25 && quotient == 3);
  });
}

TEST_CASE("std::complex works in kernels") {
  const auto expectations = [](auto z, int &failed) {
    const decltype(z) w(1, -2);
    EXPECT(near(z * w, 11, -2) && near(z / w, -1, 2) && near(std::conj(z) + w, 4, -6));
    EXPECT(near(std::abs(z), 5) && near(std::norm(z), 25) && near(std::arg(z), 0.9272952));
    EXPECT(near(std::sqrt(z), 2, 1) && near(std::log(z), 1.6094379, 0.9272952));
    EXPECT(near(std::exp(z - z.real() + w), -1.1312044, 2.4717267));
    EXPECT(near(std::polar(z.real(), z.imag()), -1.9609309, -2.2704075));
    EXPECT(near(std::pow(z, 2) / z, 3, 4));
  };
  check::on_host_and_device([=](int &failed, int one) {
    expectations(std::complex<float>(3 * one, 4), failed);
    expectations(std::complex<double>(3 * one, 4), failed);
  });
}

TEST_CASE("containers without allocation and their algorithms work in kernels") {
  check::on_host_and_device([](int &failed, int one) {
    std::array<int, 6> values{5, 3 * one, 8, one, 9, 2};
    EXPECT(*std::max_element(values.begin(), values.end()) == 9);
    EXPECT(std::count_if(values.begin(), values.end(), [](int x) { return x % 2; }) == 4);
    std::make_heap(values.begin(), values.end());
    std::sort_heap(values.begin(), values.end());
    EXPECT(values == std::array{1, 2, 3, 5, 8, 9} && values.at(one) == 2);
    EXPECT(std::lower_bound(values.begin(), values.end(), 4 * one) - values.begin() == 3);

    std::array<int, 6> copy{};
    std::copy_n(values.begin(), 2 + one, copy.begin() + one);
    std::partial_sum(copy.begin(), copy.end(), copy.begin());
    EXPECT(copy[3] == 6 && std::gcd(12 * one, 18) == 6);
    std::memset(copy.data(), 0, 2 * one * sizeof(int));
    EXPECT(copy[1] == 0 && copy[2] == 3);

    const auto [low, high] = std::minmax({4, one, 7});
    const std::optional<int> maybe = one > 0 ? std::optional(low) : std::nullopt;
    EXPECT(std::tuple(maybe.value_or(0), high) < std::tuple(1, 8));
  });
}

struct Counted {
  Counted(const Counted &other) : count(other.count) {}
  int count;
};
template <> struct sycl::is_device_copyable<Counted> : std::true_type {};
static_assert(sycl::is_device_copyable_v<const Counted[2][3]>);
static_assert(sycl::is_device_copyable_v<std::tuple<int, Counted>[2]>);
static_assert(!sycl::is_device_copyable_v<std::string[2]>);

struct Shape {
  virtual std::string name() const { return "shape"; }
  int sides = 3;
};
struct Left : virtual Shape {
  int left = 10;
};
struct Right : virtual Shape {
  int right = 200;
};
struct Both : Left, Right {};
// Its table is in the standard library.
struct Failure : std::exception {
  int code = 7;
};

TEST_CASE("a kernel makes objects that have virtual functions and virtual bases") {
  check::on_host_and_device([](int &failed, int one) {
    Both both[3];
    Right alone;
    both[one].sides = 4;
    for (int pick : {one - 1, one}) {
      const Right &right = pick ? both[one] : alone;
      EXPECT(right.sides + right.right == 203 + pick);
    }
  });
  check::shared_array<Failure> failures(1);
  failures[0].code = 0;
  check::queue().single_task([place = failures.data()] { new (place) Failure; }).wait();
  CHECK_EQ(failures[0].code, 7);
}

int main() { return check::run_cases(); }
