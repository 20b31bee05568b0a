// Tuned bandwidth: the triad's better time with and without streaming stores, and a dot product.
#define main sycl_main
#include "../stream.cpp"
#undef main

// Whole cache lines, so that every access is aligned.
using Line = float __attribute__((vector_size(64)));

static void twin(double scale) {
  const std::size_t n = bench::scaled(1 << 25, scale, 64), lines = n / 16;
  bench::Random random{1};
  const auto host_b = small_integers(random, n), host_c = small_integers(random, n);
  sycl::queue q = bench::in_order_queue();
  bench::DeviceArray<float> array_a{q, n}, array_b{q, host_b}, array_c{q, host_c};
  Line *a = reinterpret_cast<Line *>(array_a.get());
  const Line *b = reinterpret_cast<Line *>(array_b.get()),
             *c = reinterpret_cast<Line *>(array_c.get());

  const auto triad = [&](auto store) {
    array_a.poison();
    const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel for schedule(static)
      for (std::size_t i = 0; i < lines; ++i) {
        __builtin_prefetch(b + i + 32);
        __builtin_prefetch(c + i + 32);
        store(b[i] + 0.375f * c[i], a + i);
      }
    });
    for (std::size_t i = 0; i < n; ++i)
      bench::check_near("triad", i, array_a.get()[i], host_b[i] + 0.375f * host_c[i], 0);
    return seconds;
  };
  const double cached = triad([](const Line &line, Line *to) { *to = line; });
  const double streamed =
      triad([](const Line &line, Line *to) { __builtin_nontemporal_store(line, to); });
  bench::report_ms("triad", std::min(cached, streamed));

  float sum = 0;
  const double seconds = bench::median_seconds(
      q, [&] { sum = 0; },
      [&] {
        const float *x = array_b.get(), *y = array_c.get();
#pragma omp parallel for simd simdlen(64) schedule(static) reduction(+ : sum)
        for (std::size_t i = 0; i < n; ++i) sum += x[i] * y[i];
      });
  bench::check_near("dot", 0, sum,
                    std::inner_product(host_b.begin(), host_b.end(), host_c.begin(), 0.0), 0);
  bench::report_ms("dot", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
