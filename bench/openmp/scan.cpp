// Each thread totals its part, and then scans it from the total of the parts before.
#define main sycl_main
#include "../scan.cpp"
#undef main

#include <omp.h>

static void twin(double scale) {
  const std::size_t n = bench::scaled(1 << 23, scale, group_size);
  bench::Random random{7};
  std::vector<Value> in(n), out(n), totals(omp_get_max_threads());
  std::generate(in.begin(), in.end(), [&] { return random.bits(); });
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel
    {
      const std::size_t part = omp_get_thread_num(), parts = omp_get_num_threads();
      const Value *first = &in[n * part / parts], *last = in.data() + n * (part + 1) / parts;
      totals[part] = std::accumulate(first, last, Value{0});
#pragma omp barrier
      const Value before = std::accumulate(totals.data(), &totals[part], Value{0});
      std::inclusive_scan(first, last, &out[first - in.data()], std::plus<>{}, before);
    }
  });
  std::partial_sum(in.begin(), in.end(), in.begin());
  for (std::size_t i = 0; i < n; ++i) bench::check_equal("sums", i, out[i], in[i]);
  bench::report_ms("scan", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
