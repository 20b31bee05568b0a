// ../stream.cpp in CUDA: a triad with one element for each thread, and a dot product by CUB.
// `triad_tuned` and `dot_tuned` are the best times among many shapes of kernels with 16-byte loads.
#include "harness.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

constexpr float factor = 0.375f;

__global__ void triad(float *__restrict__ a, const float *__restrict__ b,
                      const float *__restrict__ c, std::size_t n) {
  const std::size_t i = twin::thread_index();
  if (i < n) a[i] = b[i] + factor * c[i];
}

struct Product {
  const float *b, *c;
  __host__ __device__ float operator()(std::size_t i) const { return b[i] * c[i]; }
};

// Calls `visit(i, b[i], c[i])` for this thread's share of `n` vectors, which it loads `Unroll` at a
// time.
template <int Unroll, class Visit>
__device__ void for_each_pair(const float4 *b, const float4 *c, std::size_t n, Visit visit) {
  const std::size_t tile = std::size_t{blockDim.x} * Unroll;
  for (std::size_t first = blockIdx.x * tile + threadIdx.x; first < n; first += gridDim.x * tile) {
    float4 x[Unroll], y[Unroll];
#pragma unroll
    for (int k = 0; k < Unroll; ++k)
      if (const std::size_t i = first + k * blockDim.x; i < n)
        x[k] = __ldg(b + i), y[k] = __ldg(c + i);
#pragma unroll
    for (int k = 0; k < Unroll; ++k)
      if (const std::size_t i = first + k * blockDim.x; i < n) visit(i, x[k], y[k]);
  }
}

template <int Unroll>
__global__ void wide_triad(float4 *a, const float4 *b, const float4 *c, std::size_t n) {
  for_each_pair<Unroll>(b, c, n, [&](std::size_t i, float4 x, float4 y) {
    a[i] = {x.x + factor * y.x, x.y + factor * y.y, x.z + factor * y.z, x.w + factor * y.w};
  });
}

template <int Unroll, int Block>
__global__ void wide_dot(float *total, const float4 *b, const float4 *c, std::size_t n) {
  float sum = 0;
  for_each_pair<Unroll>(b, c, n, [&](std::size_t, float4 x, float4 y) {
    sum += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
  });
  sum = cub::BlockReduce<float, Block>().Sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The least time that `time(unroll, block, blocks)` gives over the shapes for `n` vectors.
template <class Time> double best_seconds(std::size_t n, Time time) {
  int multiprocessors = 0;
  twin::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  double best = INFINITY;
  const auto with = [&](auto unroll, auto block) {
    const unsigned all = twin::blocks_for(n, unroll * block), wave = multiprocessors * 2048 / block;
    for (unsigned blocks : {wave, 8 * wave, all})
      best = std::min(best, time(unroll, block, std::min(blocks, all)));
  };
  const auto with_blocks = [&](auto unroll) {
    with(unroll, std::integral_constant<int, 256>{});
    with(unroll, std::integral_constant<int, 1024>{});
  };
  with_blocks(std::integral_constant<int, 1>{});
  with_blocks(std::integral_constant<int, 2>{});
  with_blocks(std::integral_constant<int, 4>{});
  return best;
}

std::vector<float> small_integers(twin::Random &random, std::size_t n) {
  std::vector<float> values(n);
  for (float &value : values) value = random.below(17) - 8.0f;
  return values;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 25, twin::scale(argc, argv), 4);
  twin::Random random{1};
  const auto host_b = small_integers(random, n), host_c = small_integers(random, n);
  const twin::DeviceArray<float> a{n}, b{host_b}, c{host_c}, sum{1};
  const auto wide = [](const auto &array) { return reinterpret_cast<float4 *>(array.get()); };

  const auto check_triad = [&] {
    const auto got = a.to_host();
    for (std::size_t i = 0; i < n; ++i) twin::check_near(i, got[i], host_b[i] + factor * host_c[i]);
    a.poison();
  };
  twin::report_ms("triad", twin::median_seconds([&] {
                    triad<<<twin::blocks_for(n), twin::block>>>(a.get(), b.get(), c.get(), n);
                  }));
  check_triad();
  twin::report_ms("triad_tuned", best_seconds(n / 4, [&](auto unroll, auto block, unsigned blocks) {
                    return twin::median_seconds([&] {
                      wide_triad<unroll()><<<blocks, block()>>>(wide(a), wide(b), wide(c), n / 4);
                    });
                  }));
  check_triad();

  double want = 0;
  for (std::size_t i = 0; i < n; ++i) want += host_b[i] * host_c[i];
  const auto time_dot = [&](auto launch) {
    const double seconds = twin::median_seconds([&] { sum.zero(); }, launch);
    twin::check_near(0, sum.to_host()[0], want);
    return seconds;
  };
  const auto products = thrust::make_transform_iterator(thrust::counting_iterator<std::size_t>{0},
                                                        Product{b.get(), c.get()});
  std::size_t bytes = 0;
  twin::check(cub::DeviceReduce::Sum(nullptr, bytes, products, sum.get(), n));
  const twin::DeviceArray<char> scratch{bytes};
  const double by_cub = time_dot(
      [&] { twin::check(cub::DeviceReduce::Sum(scratch.get(), bytes, products, sum.get(), n)); });
  twin::report_ms("dot", by_cub);
  const double by_hand = best_seconds(n / 4, [&](auto unroll, auto block, unsigned blocks) {
    return time_dot([&] {
      wide_dot<unroll(), block()><<<blocks, block()>>>(sum.get(), wide(b), wide(c), n / 4);
    });
  });
  twin::report_ms("dot_tuned", std::min(by_cub, by_hand));
}
