// ../gemm_tiled.cpp in CUDA: 16 x 16 tiles in shared memory.
#include "harness.cuh"

constexpr int tile = 16;

__global__ void multiply(const float *__restrict__ a, const float *__restrict__ b,
                         float *__restrict__ c, int n) {
  __shared__ float a_tile[tile][tile], b_tile[tile][tile];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * tile + y, col = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + col];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(768, std::cbrt(twin::scale(argc, argv)), tile);
  twin::Random random{2};
  const auto a = random.uniform(n * n, -1, 1), b = random.uniform(n * n, -1, 1);
  const twin::DeviceArray<float> device_a{a}, device_b{b}, device_c{n * n};

  const dim3 grid(n / tile, n / tile), block(tile, tile);
  const double seconds = twin::median_seconds(
      [&] { multiply<<<grid, block>>>(device_a.get(), device_b.get(), device_c.get(), n); });

  const auto c = device_c.to_host();
  twin::sample(n * n, 20000, [&](std::size_t i) {
    double want = 0;
    for (std::size_t k = 0; k < n; ++k) want += double{a[i / n * n + k]} * b[k * n + i % n];
    twin::check_near(i, c[i], want, 1e-6 * n);
  });
  twin::report_ms("gemm_tiled", seconds);
}
