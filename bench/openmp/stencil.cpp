// A loop over the interior's rows. The edges never change.
#define main sycl_main
#include "../stencil.cpp"
#undef main

static void twin(double scale) {
  const std::size_t rows = bench::scaled(2048, std::sqrt(scale), 32),
                    cols = bench::scaled(2560, std::sqrt(scale), 32);
  const auto initial = bench::Random{4}.uniform(rows * cols, 0, 1);
  sycl::queue q = bench::in_order_queue();
  bench::DeviceArray<float> first{q, initial}, second{q, initial};
  const auto reset = [&] { q.copy(initial.data(), first.get(), initial.size()); };
  const double seconds = bench::median_seconds(q, reset, [&] {
    float *in = first.get(), *out = second.get();
    for (int step = 0; step < steps; ++step, std::swap(in, out)) {
#pragma omp parallel for schedule(static)
      for (std::size_t y = 1; y < rows - 1; ++y) {
#pragma omp simd
        for (std::size_t i = y * cols + 1; i < (y + 1) * cols - 1; ++i)
          out[i] = blend(in[i], in[i - cols], in[i + cols], in[i - 1], in[i + 1]);
      }
    }
  });
  const auto want = reference(initial, rows, cols);
  for (std::size_t i = 0; i < want.size(); ++i)
    bench::check_near("grid", i, first.get()[i], want[i], 1e-5);
  bench::report_ms("stencil", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
