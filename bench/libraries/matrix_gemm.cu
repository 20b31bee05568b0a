// matrix_gemm.cpp in CUDA's WMMA.
#include "../cuda/harness.cuh"

#include <mma.h>

using namespace nvcuda::wmma;

constexpr int tile = 16, down = 2, across = 4, block = 128, depth = 32, threads = 256;
constexpr int a_pitch = depth + 8, b_pitch = block + 8;

__device__ void stage(half *to, int pitch, const half *from, int n, int rows, int columns) {
#pragma unroll
  for (int turn = 0; turn < rows * columns / (8 * threads); ++turn) {
    const int first = 8 * (turn * threads + threadIdx.x);
    const int row = first / columns, column = first % columns;
    *reinterpret_cast<uint4 *>(to + row * pitch + column) =
        *reinterpret_cast<const uint4 *>(from + row * n + column);
  }
}

template <bool IsStaged>
__global__ void multiply(const half *__restrict__ a, const half *__restrict__ b,
                         float *__restrict__ c, int n) {
  __shared__ __align__(32) half a_local[block * a_pitch], b_local[depth * b_pitch];
  const int own = threadIdx.x, top = blockIdx.y * block, left = blockIdx.x * block;
  const int row = own / 32 / 2 * down * tile, column = own / 32 % 2 * across * tile;
  const int a_stride = IsStaged ? a_pitch : n, b_stride = IsStaged ? b_pitch : n;

  fragment<accumulator, tile, tile, tile, float> sums[down][across];
#pragma unroll
  for (int i = 0; i < down * across; ++i) fill_fragment(sums[i / across][i % across], 0);
  for (int start = 0; start < n; start += depth) {
    const half *a_block = a + top * n + start, *b_block = b + start * n + left;
    if (IsStaged) {
      stage(a_local, a_pitch, a_block, n, block, depth);
      stage(b_local, b_pitch, b_block, n, depth, block);
      a_block = a_local, b_block = b_local;
      __syncthreads();
    }
#pragma unroll
    for (int k = 0; k < depth; k += tile) {
      fragment<matrix_a, tile, tile, tile, half, row_major> as[down];
      fragment<matrix_b, tile, tile, tile, half, row_major> one_b;
#pragma unroll
      for (int i = 0; i < down; ++i)
        load_matrix_sync(as[i], a_block + (row + i * tile) * a_stride + k, a_stride);
#pragma unroll
      for (int j = 0; j < across; ++j) {
        load_matrix_sync(one_b, b_block + k * b_stride + column + j * tile, b_stride);
#pragma unroll
        for (int i = 0; i < down; ++i) mma_sync(sums[i][j], as[i], one_b, sums[i][j]);
      }
    }
    if (IsStaged) __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < down * across; ++i) {
    float *to = c + (top + row + i / across * tile) * n + left + column + i % across * tile;
    store_matrix_sync(to, sums[i / across][i % across], n, mem_row_major);
  }
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1024, std::cbrt(twin::scale(argc, argv)), block);
  twin::Random random{2};
  const auto wide_a = random.uniform(n * n, -1, 1), wide_b = random.uniform(n * n, -1, 1);
  const std::vector<half> a(wide_a.begin(), wide_a.end()), b(wide_b.begin(), wide_b.end());
  const twin::DeviceArray<half> device_a{a}, device_b{b};

  const auto measure = [&](const char *name, auto *kernel) {
    const twin::DeviceArray<float> device_c{n * n};
    const double seconds = twin::median_seconds([&] {
      kernel<<<dim3(n / block, n / block), threads>>>(device_a.get(), device_b.get(),
                                                      device_c.get(), n);
    });
    const auto c = device_c.to_host();
    twin::sample(n * n, 2000, [&](std::size_t i) {
      double want = 0;
      for (std::size_t k = 0; k < n; ++k)
        want += double{__half2float(a[i / n * n + k])} * __half2float(b[k * n + i % n]);
      twin::check_near(i, c[i], want, 1e-6 * n);
    });
    twin::report_ms(name, seconds);
  };
  measure("matrix_gemm_direct", multiply<false>);
  measure("matrix_gemm_staged", multiply<true>);
}
