// One loop, which stays scalar: clang 22 knows no vector form of erff.
#define main sycl_main
#include "../black_scholes.cpp"
#undef main

static void twin(double scale) {
  const std::size_t n = bench::scaled(1 << 22, scale);
  bench::Random random{5};
  const auto s = random.uniform(n, 20, 120), k = random.uniform(n, 20, 120),
             t = random.uniform(n, 0.25f, 8);
  std::vector<float> call(n), put(n);
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
    const auto cdf = [](float x) { return 0.5f + 0.5f * erff(x * 0.70710678f); };
#pragma omp parallel for schedule(static)
    for (std::size_t i = 0; i < n; ++i) {
      const float spread = volatility * std::sqrt(t[i]), discounted = k[i] * std::exp(-rate * t[i]);
      const float d1 = (std::log(s[i] / k[i]) + rate * t[i]) / spread + 0.5f * spread;
      call[i] = s[i] * cdf(d1) - discounted * cdf(d1 - spread);
      put[i] = call[i] - s[i] + discounted;
    }
  });
  for (std::size_t i : bench::sample(n, 1 << 20)) check(i, s[i], k[i], t[i], call[i], put[i]);
  bench::report_ms("black_scholes", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
