// A loop over the rows.
#define main sycl_main
#include "../spmv.cpp"
#undef main

static void twin(double scale) {
  const std::size_t n = bench::scaled(1 << 20, scale, 256);
  bench::Random random{8};
  const Csr m = irregular_matrix(random, n);
  const auto x = random.uniform(n, -1, 1);
  const auto product = [&](std::size_t row, auto sum) {
    for (std::size_t k = m.starts[row]; k < m.starts[row + 1]; ++k)
      sum += m.values[k] * x[m.columns[k]];
    return sum;
  };
  std::vector<float> y(n);
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel for schedule(static)
    for (std::size_t row = 0; row < n; ++row) y[row] = product(row, 0.0f);
  });
  for (std::size_t row = 0; row < n; ++row)
    bench::check_near("y", row, y[row], product(row, 0.0),
                      1e-6 * (m.starts[row + 1] - m.starts[row]));
  bench::report_ms("spmv", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
