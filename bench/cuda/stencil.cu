// ../stencil.cpp in CUDA: one point for each thread, in blocks of 32 x 8.
#include "harness.cuh"

constexpr int steps = 10;

__host__ __device__ float diffused(const float *in, int y, int x, int rows, int cols) {
  const float *at = in + std::size_t(y) * cols + x;
  if (y == 0 || x == 0 || y == rows - 1 || x == cols - 1) return *at;
  return 0.5f * *at + 0.05f * at[-cols] + 0.1f * at[cols] + 0.15f * at[-1] + 0.2f * at[1];
}

__global__ void diffuse(const float *__restrict__ in, float *__restrict__ out, int rows, int cols) {
  const int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
  out[std::size_t(y) * cols + x] = diffused(in, y, x, rows, cols);
}

int main(int argc, char **argv) {
  const double factor = std::sqrt(twin::scale(argc, argv));
  const std::size_t rows = twin::scaled(2048, factor, 32), cols = twin::scaled(2560, factor, 32);
  auto grid = twin::Random{4}.uniform(rows * cols, 0, 1);
  const twin::DeviceArray<float> first{grid.size()}, second{grid.size()};

  const dim3 blocks(cols / 32, rows / 8), block(32, 8);
  const double seconds =
      twin::median_seconds([&] { first.set(grid); },
                           [&] {
                             for (int step = 0; step < steps; step += 2) {
                               diffuse<<<blocks, block>>>(first.get(), second.get(), rows, cols);
                               diffuse<<<blocks, block>>>(second.get(), first.get(), rows, cols);
                             }
                           });

  for (auto [step, next] = std::pair{0, grid}; step < steps; ++step, grid.swap(next))
    for (std::size_t y = 0; y < rows; ++y)
      for (std::size_t x = 0; x < cols; ++x)
        next[y * cols + x] = diffused(grid.data(), y, x, rows, cols);
  const auto got = first.to_host();
  for (std::size_t i = 0; i < got.size(); ++i) twin::check_near(i, got[i], grid[i], 1e-5);
  twin::report_ms("stencil", seconds);
}
