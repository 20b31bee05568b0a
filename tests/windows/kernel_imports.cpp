// Kernels keep the System V convention on Windows, and so does all that they call: maths, memory
// functions, helpers for half and 128-bit integers, and printf. Their stack frames may span pages.
#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>
#include <cstring>

struct Values {
  double x = 2.5, y = 0.75;
  int count = 20000;
  double results[9] = {};
};

void compute(Values &v) {
  int exponent, quotient;
  v.results[0] = std::pow(v.x, v.y) + std::sin(v.x) * std::cos(v.x);
  v.results[1] = std::frexp(v.x, &exponent) + exponent;
  v.results[2] = std::remquo(v.x, v.y, &quotient) + quotient;
  v.results[3] = std::fma(v.x, v.y, v.x) + std::logb(v.x) + std::llround(v.x);
  v.results[4] = sycl::exp10(v.x) + std::ldexp(v.y, v.count % 7);
  v.results[5] = std::tgamma(float(v.x)) > 1.329f && std::tgamma(float(v.x)) < 1.33f;
  v.results[6] = sycl::half(v.x / 3) * sycl::half(2);
  v.results[7] = double((__int128(v.x * 1e30) / v.count) % 1000003);
  char pages[40000];
  std::memset(pages, v.count % 7, v.count);
  std::memmove(pages + v.count, pages, v.count);
  v.results[8] = pages[2 * v.count - 1];
}

int main() {
  sycl::queue q;
  Values expected, *got = new (sycl::malloc_shared<Values>(1, q)) Values;
  compute(expected);
  q.single_task([=] { compute(*got); }).wait();
  for (int i = 0; i < 9; ++i)
    if (!(std::abs(got->results[i] / expected.results[i] - 1) < 1e-14))
      return std::printf("result %d is %.17g, not %.17g\n", i, got->results[i],
                         expected.results[i]),
             1;

  // The kernel prints the last line: `ok`.
  q.single_task([=] { printf("%.*s%c%.0lld\n", int(got->x) - 1, "other", 'k', 0ll); }).wait();
}
