// Square matrix product of halves with joint_matrix: straight from global memory, and staged in
// local memory. matrix_gemm.cu has the same tiling in CUDA's WMMA. With -DPLAIN_MATRIX it is
// ordinary sub-group code, for a CPU.
#include "../harness.hpp"
#include "plain_matrix.hpp"

namespace {

#ifdef PLAIN_MATRIX
using namespace plain_matrix;
#else
using namespace sycl::ext::oneapi::experimental::matrix;
#endif
using sycl::half, sycl::sub_group;

// A work-group of 4 x 2 sub-groups computes 128 x 128 results, and each sub-group 2 x 4 tiles.
constexpr int tile = 16, down = 2, across = 4, block = 128, depth = 32, sub_groups = 8;
// The rows in local memory are padded, so that they start in different banks.
constexpr int a_pitch = depth + 8, b_pitch = block + 8;

template <class T> auto pointer(T *raw) {
  return sycl::address_space_cast<sycl::access::address_space::generic_space,
                                  sycl::access::decorated::no>(raw);
}

// Copies `rows` by `columns` halves, 16 bytes at a time.
template <int Lanes>
void stage(int own, half *to, int pitch, const half *from, int n, int rows, int columns) {
#pragma unroll
  for (int turn = 0; turn < rows * columns / (8 * Lanes * sub_groups); ++turn) {
    const int first = 8 * (turn * Lanes * sub_groups + own);
    const int row = first / columns, column = first % columns;
    *reinterpret_cast<sycl::uint4 *>(to + row * pitch + column) =
        *reinterpret_cast<const sycl::uint4 *>(from + row * n + column);
  }
}

template <bool IsStaged, int Lanes>
void multiply(sycl::queue &q, const half *a, const half *b, float *c, int n) {
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<sycl::uint4> local(IsStaged ? (block * a_pitch + depth * b_pitch) / 8 : 1,
                                            h);
    const sycl::range<2> groups(n / block, n / block), items(1, Lanes * sub_groups);
    h.parallel_for(
        sycl::nd_range<2>(groups * items, items),
        [=](sycl::nd_item<2> item) [[sycl::reqd_sub_group_size(Lanes)]] {
          const sub_group group = item.get_sub_group();
          const int own = item.get_local_id(1), top = item.get_group(0) * block,
                    left = item.get_group(1) * block;
          const int row = own / Lanes / 2 * down * tile, column = own / Lanes % 2 * across * tile;
          half *a_local = reinterpret_cast<half *>(&local[0]), *b_local = a_local + block * a_pitch;
          const int a_stride = IsStaged ? a_pitch : n, b_stride = IsStaged ? b_pitch : n;

          joint_matrix<sub_group, float, use::accumulator, tile, tile> sums[down][across];
#pragma unroll
          for (int i = 0; i < down * across; ++i)
            joint_matrix_fill(group, sums[i / across][i % across], 0);
          for (int start = 0; start < n; start += depth) {
            const half *a_block = a + top * n + start, *b_block = b + start * n + left;
            if constexpr (IsStaged) {
              stage<Lanes>(own, a_local, a_pitch, a_block, n, block, depth);
              stage<Lanes>(own, b_local, b_pitch, b_block, n, depth, block);
              a_block = a_local, b_block = b_local;
              sycl::group_barrier(item.get_group());
            }
#pragma unroll
            for (int k = 0; k < depth; k += tile) {
              joint_matrix<sub_group, half, use::a, tile, tile, layout::row_major> as[down];
              joint_matrix<sub_group, half, use::b, tile, tile, layout::row_major> one_b;
#pragma unroll
              for (int i = 0; i < down; ++i)
                joint_matrix_load(group, as[i], pointer(a_block + (row + i * tile) * a_stride + k),
                                  a_stride);
#pragma unroll
              for (int j = 0; j < across; ++j) {
                joint_matrix_load(group, one_b, pointer(b_block + k * b_stride + column + j * tile),
                                  b_stride);
#pragma unroll
                for (int i = 0; i < down; ++i)
                  joint_matrix_mad(group, sums[i][j], as[i], one_b, sums[i][j]);
              }
            }
            if constexpr (IsStaged) sycl::group_barrier(item.get_group());
          }
#pragma unroll
          for (int i = 0; i < down * across; ++i) {
            float *to = c + (top + row + i / across * tile) * n + left + column + i % across * tile;
            joint_matrix_store(group, sums[i / across][i % across], pointer(to), n,
                               layout::row_major);
          }
        });
  });
}

void matrix_gemm(double scale) {
  const std::size_t n = bench::scaled(1024, std::cbrt(scale), block);
  bench::Random random{2};
  const auto wide_a = random.uniform(n * n, -1, 1), wide_b = random.uniform(n * n, -1, 1);
  const std::vector<half> a(wide_a.begin(), wide_a.end()), b(wide_b.begin(), wide_b.end());

  sycl::queue q = bench::in_order_queue();
  bench::DeviceArray<half> device_a{q, a}, device_b{q, b};
  bench::DeviceArray<float> device_c{q, n * n};
  const auto measure = [&](const char *name, auto *on_gpu, auto *on_cpu) {
    auto *run = q.get_device().is_gpu() ? on_gpu : on_cpu;
    device_c.poison();
    const double seconds = bench::median_seconds(
        q, [&] { run(q, device_a.get(), device_b.get(), device_c.get(), n); });
    const auto c = device_c.to_host();
    for (std::size_t i : bench::sample(n * n, 2000)) {
      double want = 0;
      for (std::size_t k = 0; k < n; ++k) want += double{a[i / n * n + k]} * b[k * n + i % n];
      bench::check_near("c", i, c[i], want, 1e-6 * n);
    }
    bench::report_ms(name, seconds);
  };
  measure("matrix_gemm_direct", multiply<false, 32>, multiply<false, 16>);
  measure("matrix_gemm_staged", multiply<true, 32>, multiply<true, 16>);
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, matrix_gemm); }
