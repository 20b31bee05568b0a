// A thread to a body, with SIMD over the other bodies.
#define main sycl_main
#include "../nbody.cpp"
#undef main

static void twin(double scale) {
  const std::size_t n = bench::scaled(8192, std::sqrt(scale), 256);
  bench::Random random{3};
  std::vector<Body> bodies(n);
  for (auto &[x, y, z, mass] : bodies) {
    for (float *coordinate : {&x, &y, &z}) *coordinate = random.uniform(-1, 1);
    mass = random.uniform(0.5f, 2);
  }
  std::vector<Acceleration> out(n);
  sycl::queue q = bench::in_order_queue();
  const double seconds = bench::median_seconds(q, [&] {
#pragma omp parallel for schedule(static)
    for (std::size_t i = 0; i < n; ++i) {
      const Body self = bodies[i], *others = bodies.data();
      float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
      for (std::size_t j = 0; j < n; ++j) {
        const float dx = others[j].x - self.x, dy = others[j].y - self.y, dz = others[j].z - self.z;
        const float squared = dx * dx + dy * dy + dz * dz + softening;
        const float pull = others[j].mass / (squared * std::sqrt(squared));
        x += pull * dx, y += pull * dy, z += pull * dz;
      }
      out[i] = {x, y, z};
    }
  });
  for (std::size_t i : bench::sample(n, 1024)) check(bodies, i, out[i]);
  bench::report_ms("nbody", seconds);
}

int main(int argc, char **argv) { return bench::run(argc, argv, twin); }
