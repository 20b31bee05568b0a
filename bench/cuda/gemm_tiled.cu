// ../gemm_tiled.cpp in CUDA: 16 x 16 tiles in shared memory, and the same index types.
#include "harness.cuh"

constexpr std::size_t tile = 16;

__global__ void multiply(const float *a, const float *b, float *c, std::size_t n) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  const std::size_t y = threadIdx.y, x = threadIdx.x;
  const std::size_t row = blockIdx.y * tile + y, col = blockIdx.x * tile + x;
  float sum = 0;
  for (std::size_t start = 0; start < n; start += tile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + col];
    __syncthreads();
    for (std::size_t k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(768, std::cbrt(twin::scale(argc, argv)), tile);
  const std::uniform_real_distribution<float> unit{-1, 1};
  const auto a = twin::random_values(n * n, 1, unit), b = twin::random_values(n * n, 2, unit);
  const twin::DeviceArray device_a{a}, device_b{b}, device_c{n * n};

  const dim3 grid(n / tile, n / tile), block(tile, tile);
  const double ms = twin::median_ms(
      [&] { multiply<<<grid, block>>>(device_a.get(), device_b.get(), device_c.get(), n); });

  const auto c = device_c.to_host();
  // The stride is odd, so that the samples fall on every place in a tile.
  for (std::size_t i = 0; i < n * n; i += n * n / 20000 | 1) {
    double want = 0;
    for (std::size_t k = 0; k < n; ++k) want += double{a[i / n * n + k]} * b[k * n + i % n];
    twin::check_near(i, c[i], want, 1e-6 * n);
  }
  std::printf("gemm_tiled %.3f ms\n", ms);
}
