// Rows are dealt out as threads become free.
#define main sycl_main
#include "../mandelbrot.cpp"
#undef main

static void twin(double scale) {
  const std::size_t side = bench::scaled(1280, std::sqrt(scale), 32);
  const float pixel = 2.5f / side;
  std::vector<std::uint32_t> image(side * side);
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel for schedule(dynamic)
    for (std::size_t row = 0; row < side; ++row)
      for (std::size_t col = 0; col < side; ++col)
        image[row * side + col] = escape_time(row, col, pixel);
  });
  check(image, side, pixel);
  bench::report_ms("mandelbrot", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
