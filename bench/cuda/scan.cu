// ../scan.cpp in CUDA: the same three kernels, from CUB's block primitives.
#include "harness.cuh"

#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using twin::block;
using Scan = cub::BlockScan<unsigned, block, cub::BLOCK_SCAN_WARP_SCANS>;

__global__ void sum_blocks(const unsigned *__restrict__ in, unsigned *__restrict__ totals) {
  const unsigned total = cub::BlockReduce<unsigned, block>().Sum(in[twin::thread_index()]);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// One block goes through all the totals, with several in each thread at a time.
__global__ void scan_totals(const unsigned *__restrict__ totals, unsigned *__restrict__ offsets,
                            int count) {
  constexpr int per_thread = 8;
  using Load = cub::BlockLoad<unsigned, block, per_thread, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<unsigned, block, per_thread, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  unsigned carry = 0;
  for (int start = 0; start < count; start += block * per_thread) {
    unsigned values[per_thread], total;
    Load().Load(totals + start, values, count - start, 0u);
    Scan().ExclusiveSum(values, values, total);
    for (unsigned &value : values) value += carry;
    Store().Store(offsets + start, values, count - start);
    carry += total;
    __syncthreads();
  }
}

__global__ void scan_blocks(const unsigned *__restrict__ in, const unsigned *__restrict__ offsets,
                            unsigned *__restrict__ out) {
  const std::size_t i = twin::thread_index();
  unsigned within;
  Scan().InclusiveSum(in[i], within);
  out[i] = offsets[blockIdx.x] + within;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 23, twin::scale(argc, argv), block), blocks = n / block;
  twin::Random random{7};
  std::vector<unsigned> values(n);
  for (unsigned &value : values) value = random.bits();
  const twin::DeviceArray<unsigned> in{values}, out{n}, totals{blocks}, offsets{blocks};

  const double seconds =
      twin::median_seconds([&] { totals.poison(), offsets.poison(); },
                           [&] {
                             sum_blocks<<<blocks, block>>>(in.get(), totals.get());
                             scan_totals<<<1, block>>>(totals.get(), offsets.get(), blocks);
                             scan_blocks<<<blocks, block>>>(in.get(), offsets.get(), out.get());
                           });

  const auto sums = out.to_host();
  unsigned want = 0;
  for (std::size_t i = 0; i < n; ++i) twin::check_near(i, sums[i], want += values[i]);
  twin::report_ms("scan", seconds);
}
