// The triad of ../stream.cpp in CUDA: one element for each thread.
#include "harness.cuh"

constexpr float factor = 0.375f;

__global__ void triad(float *a, const float *b, const float *c, std::size_t n) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) a[i] = b[i] + factor * c[i];
}

int main(int argc, char **argv) {
  constexpr unsigned block = 256;
  const std::size_t n = twin::scaled(1 << 25, twin::scale(argc, argv));
  const std::uniform_int_distribution<int> small_integers{-8, 8};
  const auto b = twin::random_values(n, 1, small_integers);
  const auto c = twin::random_values(n, 2, small_integers);
  const twin::DeviceArray device_a{n}, device_b{b}, device_c{c};

  const double ms = twin::median_ms([&] {
    triad<<<(n + block - 1) / block, block>>>(device_a.get(), device_b.get(), device_c.get(), n);
  });

  const auto a = device_a.to_host();
  for (std::size_t i = 0; i < n; ++i) twin::check_near(i, a[i], b[i] + factor * c[i], 0);
  std::printf("triad %.3f ms\n", ms);
}
