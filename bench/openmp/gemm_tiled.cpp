// The same tiles, each summed in a private array.
#define main sycl_main
#include "../gemm_tiled.cpp"
#undef main

static void twin(double scale) {
  const std::size_t n = bench::scaled(768, std::cbrt(scale), tile);
  bench::Random random{2};
  const auto a = random.uniform(n * n, -1, 1), b = random.uniform(n * n, -1, 1);
  std::vector<float> c(n * n);
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel for collapse(2) schedule(static)
    for (std::size_t top = 0; top < n; top += tile)
      for (std::size_t left = 0; left < n; left += tile) {
        using Row = float __attribute__((vector_size(4 * tile)));
        Row sums[tile] = {};
        for (std::size_t k = 0; k < n; ++k) {
          Row row;
          std::memcpy(&row, &b[k * n + left], sizeof row);
          for (std::size_t y = 0; y < tile; ++y) sums[y] += a[(top + y) * n + k] * row;
        }
        for (std::size_t y = 0; y < tile; ++y)
          std::memcpy(&c[(top + y) * n + left], &sums[y], sizeof(Row));
      }
  });
  for (std::size_t i : bench::sample(n * n, 2000)) {
    double exact = 0;
    for (std::size_t k = 0; k < n; ++k) exact += double{a[i / n * n + k]} * b[k * n + i % n];
    bench::check_near("c", i, c[i], exact, 1e-6 * n);
  }
  bench::report_ms("gemm_tiled", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
