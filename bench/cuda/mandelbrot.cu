// ../mandelbrot.cpp in CUDA: one pixel for each thread, in blocks of 16 x 16.
#include "harness.cuh"

constexpr unsigned limit = 256;

__host__ __device__ unsigned escape_time(unsigned row, unsigned col, float pixel) {
  const float cx = -2.0f + pixel * col, cy = -1.25f + pixel * row;
  float x = 0, y = 0;
  unsigned count = 0;
  while (count < limit && x * x + y * y <= 4.0f) {
    const float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
    ++count;
  }
  return count;
}

__global__ void draw(unsigned *image, unsigned side, float pixel) {
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y,
                 col = blockIdx.x * blockDim.x + threadIdx.x;
  image[std::size_t{row} * side + col] = escape_time(row, col, pixel);
}

int main(int argc, char **argv) {
  const std::size_t side = twin::scaled(1280, std::sqrt(twin::scale(argc, argv)), 32);
  const float pixel = 2.5f / side;
  const twin::DeviceArray<unsigned> device_image{side * side};

  const dim3 grid(side / 16, side / 16), block(16, 16);
  const double seconds =
      twin::median_seconds([&] { draw<<<grid, block>>>(device_image.get(), side, pixel); });

  // Orbits near the set's edge are chaotic, so only quick escapes must agree closely.
  const auto image = device_image.to_host();
  std::size_t checked = 0, differing = 0;
  twin::sample(image.size(), 1 << 18, [&](std::size_t i) {
    const unsigned want = escape_time(i / side, i % side, pixel);
    twin::check_near(i, image[i], want, want <= 10 ? 1 : limit);
    ++checked;
    differing += image[i] != want;
  });
  twin::check_near(0, differing, 0, checked / 200);
  twin::report_ms("mandelbrot", seconds);
}
