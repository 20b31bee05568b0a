// An array reduction, which gives each thread its own counters.
#define main sycl_main
#include "../histogram.cpp"
#undef main

static void twin(double scale) {
  const std::size_t n = bench::scaled(1 << 24, scale, per_group);
  bench::Random random{6};
  std::vector<std::uint8_t> values(n);
  std::uint32_t want[bins] = {}, counts[bins];
  for (std::uint8_t &value : values) ++want[value = random.below(random.below(bins) + 1)];
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(
      q, [&] { std::fill_n(counts, bins, 0); },
      [&] {
        const std::uint8_t *bytes = values.data();
#pragma omp parallel for schedule(static) reduction(+ : counts)
        for (std::size_t i = 0; i < n; ++i) ++counts[bytes[i]];
      });
  for (std::size_t i = 0; i < bins; ++i) bench::check_equal("counts", i, counts[i], want[i]);
  bench::report_ms("histogram", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
