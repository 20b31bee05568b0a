// ../nbody.cpp in CUDA: one body for each thread. A body is a float4, whose `w` is its mass.
#include "harness.cuh"

constexpr float softening = 0.01f;

__global__ void accelerate(const float4 *__restrict__ bodies, float3 *__restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 self = bodies[i];
  float3 sum{0, 0, 0};
  for (int j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
    const float pull = other.w * inverse * inverse * inverse;
    sum.x += pull * dx;
    sum.y += pull * dy;
    sum.z += pull * dz;
  }
  out[i] = sum;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(8192, std::sqrt(twin::scale(argc, argv)), twin::block);
  twin::Random random{3};
  std::vector<float4> bodies(n);
  for (float4 &body : bodies)
    body = {random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(-1, 1),
            random.uniform(0.5f, 2)};
  const twin::DeviceArray<float4> device_bodies{bodies};
  const twin::DeviceArray<float3> device_out{n};

  const double seconds = twin::median_seconds([&] {
    accelerate<<<n / twin::block, twin::block>>>(device_bodies.get(), device_out.get(), n);
  });

  const auto out = device_out.to_host();
  twin::sample(n, 1024, [&](std::size_t i) {
    double x = 0, y = 0, z = 0, magnitudes = 0;
    for (const float4 &other : bodies) {
      const double dx = other.x - bodies[i].x, dy = other.y - bodies[i].y,
                   dz = other.z - bodies[i].z;
      const double squared = dx * dx + dy * dy + dz * dz + softening;
      const double pull = other.w / (squared * std::sqrt(squared));
      x += pull * dx, y += pull * dy, z += pull * dz;
      magnitudes += other.w / squared;
    }
    const double tolerance = magnitudes * (1e-6 + 1e-7 * std::sqrt(n));
    twin::check_near(i, out[i].x, x, tolerance);
    twin::check_near(i, out[i].y, y, tolerance);
    twin::check_near(i, out[i].z, z, tolerance);
  });
  twin::report_ms("nbody", seconds);
}
