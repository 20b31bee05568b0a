// ../histogram.cpp in CUDA: atomics on shared memory, then merged into global memory.
#include "harness.cuh"

constexpr unsigned bins = 256, per_thread = 32, per_block = bins * per_thread;

__global__ void count(const std::uint8_t *__restrict__ values, unsigned *counts) {
  __shared__ unsigned local[bins];
  const std::uint8_t *own = values + std::size_t{blockIdx.x} * per_block + threadIdx.x;
  local[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned k = 0; k < per_thread; ++k) atomicAdd(&local[own[k * bins]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 24, twin::scale(argc, argv), per_block);
  twin::Random random{6};
  std::vector<std::uint8_t> values(n);
  std::vector<unsigned> want(bins);
  for (std::uint8_t &value : values) ++want[value = random.below(random.below(bins) + 1)];
  const twin::DeviceArray<std::uint8_t> device_values{values};
  const twin::DeviceArray<unsigned> device_counts{bins};

  const double seconds = twin::median_seconds(
      [&] { device_counts.zero(); },
      [&] { count<<<n / per_block, bins>>>(device_values.get(), device_counts.get()); });

  const auto counts = device_counts.to_host();
  for (unsigned i = 0; i < bins; ++i) twin::check_near(i, counts[i], want[i]);
  twin::report_ms("histogram", seconds);
}
