// The algorithms of src/algorithms.rs in CUB, with the same data, timing and output.
//
// `cub [SCALE]` prints `name value us`. CUB's temporary memory is allocated outside the timing.

#include <cub/cub.cuh>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

using u32 = std::uint32_t;

constexpr u32 segment = 256, run = 4;

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
    std::exit(2);
  }
}

template <class T> struct on_device {
  T *data;
  explicit on_device(size_t count) {
    check(cudaMalloc(&data, std::max<size_t>(count, 1) * sizeof(T)));
  }
  explicit on_device(const std::vector<T> &values) : on_device(values.size()) {
    check(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  }
  on_device(const on_device &) = delete;
  ~on_device() { cudaFree(data); }
};

struct is_odd {
  __device__ bool operator()(u32 number) const { return number % 2 == 1; }
};

struct top_byte {
  __device__ unsigned char operator()(u32 number) const { return number >> 24; }
};

void run_all(const char *size, int n, int repeats) {
  std::vector<u32> numbers(n), indices(n), offsets{0};
  std::uint64_t state = 7;
  for (u32 &number : numbers)
    number = (state = state * 6364136223846793005u + 1442695040888963407u) >> 32;
  std::iota(indices.begin(), indices.end(), 0);
  auto keys = [&](u32 mean) {
    std::vector<u32> all(n);
    for (u32 i = 0, key = 0; i < u32(n); ++i) all[i] = key += numbers[i] % mean == 0;
    return all;
  };
  for (int i = 1; i < n; ++i)
    if (numbers[i] % segment == 0) offsets.push_back(i);
  offsets.push_back(n);

  on_device<u32> input(numbers), order(indices), runs(keys(run)), segments(keys(segment)),
      ends(offsets);
  on_device<u32> a(n), b(n), c(n), d(n);
  on_device<float> reals(std::vector<float>(numbers.begin(), numbers.end())), least(1);
  on_device<std::int64_t> count(1);

  auto time = [&](const char *name, auto work) {
    size_t bytes = 0;
    check(work(nullptr, bytes));
    on_device<char> scratch(bytes);
    std::vector<double> times;
    for (int round = 0; round < 2 + repeats; ++round) {
      check(cudaMemcpy(a.data, input.data, n * sizeof(u32), cudaMemcpyDefault));
      check(cudaMemcpy(c.data, order.data, n * sizeof(u32), cudaMemcpyDefault));
      check(cudaDeviceSynchronize());
      auto start = std::chrono::steady_clock::now();
      check(work(scratch.data, bytes));
      check(cudaStreamSynchronize(nullptr));
      times.push_back(
          std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
              .count());
    }
    std::sort(times.begin() + 2, times.end());
    std::printf("%s_%s %.1f us\n", name, size, times[2 + repeats / 2]);
  };
  using namespace cub;
  time("sort", [&](void *scratch, size_t &bytes) {
    DoubleBuffer<u32> own(a.data, b.data);
    return DeviceRadixSort::SortKeys(scratch, bytes, own, n);
  });
  time("sort_pairs", [&](void *scratch, size_t &bytes) {
    DoubleBuffer<u32> own(a.data, b.data), values(c.data, d.data);
    return DeviceRadixSort::SortPairs(scratch, bytes, own, values, n);
  });
  time("filter", [&](void *scratch, size_t &bytes) {
    return DeviceSelect::If(scratch, bytes, input.data, b.data, count.data, n, is_odd{});
  });
  time("partition", [&](void *scratch, size_t &bytes) {
    return DevicePartition::If(scratch, bytes, input.data, b.data, count.data, n, is_odd{});
  });
  time("unique", [&](void *scratch, size_t &bytes) {
    return DeviceSelect::Unique(scratch, bytes, runs.data, b.data, count.data, n);
  });
  time("histogram", [&](void *scratch, size_t &bytes) {
    // CUB takes bytes as their own bins, and would divide for any other type.
    auto bins = thrust::make_transform_iterator(input.data, top_byte{});
    return DeviceHistogram::HistogramEven(scratch, bytes, bins, b.data, 257, 0, 256, n);
  });
  time("scan", [&](void *scratch, size_t &bytes) {
    return DeviceScan::InclusiveSum(scratch, bytes, a.data, a.data, n);
  });
  time("segmented_scan", [&](void *scratch, size_t &bytes) {
    return DeviceScan::InclusiveSumByKey(scratch, bytes, segments.data, a.data, a.data, n);
  });
  time("segmented_reduce", [&](void *scratch, size_t &bytes) {
    return DeviceSegmentedReduce::Sum(scratch, bytes, input.data, b.data, int(offsets.size() - 1),
                                      ends.data, ends.data + 1);
  });
  time("arg_min", [&](void *scratch, size_t &bytes) {
    return DeviceReduce::ArgMin(scratch, bytes, reals.data, least.data, count.data, n);
  });
}

int main(int argc, char **argv) {
  double scale = argc > 1 ? std::atof(argv[1]) : 1;
  if (!(scale > 0 && scale < 512)) {
    std::fprintf(stderr, "usage: cub [scale in (0, 512), default 1]\n");
    return 2;
  }
  auto scaled = [&](int base) {
    return int((std::max(int(base * scale), 1) + segment - 1) / segment * segment);
  };
  run_all("small", scaled(1 << 12), 201);
  run_all("large", scaled(1 << 22), 7);
}
