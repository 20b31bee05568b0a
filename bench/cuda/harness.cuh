// What the CUDA twins share. Sizes, data, timing and output are those of ../harness.hpp.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace twin {

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "error: %s\n", cudaGetErrorString(error));
  std::exit(2);
}

inline double scale(int argc, char **argv) { return argc > 1 ? std::atof(argv[1]) : 1.0; }

// `base * factor`, rounded up to a positive multiple of `multiple`.
inline std::size_t scaled(std::size_t base, double factor, std::size_t multiple = 1) {
  const auto n = std::max<std::size_t>(1, static_cast<std::size_t>(base * factor));
  return (n + multiple - 1) / multiple * multiple;
}

// The threads in a block of a one-dimensional launch.
constexpr unsigned block = 256;

inline unsigned blocks_for(std::size_t n, unsigned per_block = block) {
  return (n + per_block - 1) / per_block;
}

__device__ inline std::size_t thread_index() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

// Gives the values that bench::Random gives.
class Random {
public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint32_t bits() {
    return (state_ = state_ * 6364136223846793005u + 1442695040888963407u) >> 32;
  }
  std::uint32_t below(std::uint64_t n) { return bits() * n >> 32; }
  float uniform(float low, float high) { return low + (high - low) * ((bits() >> 8) * 0x1p-24f); }

  std::vector<float> uniform(std::size_t count, float low, float high) {
    std::vector<float> values(count);
    std::generate(values.begin(), values.end(), [&] { return uniform(low, high); });
    return values;
  }

private:
  std::uint64_t state_;
};

// Device memory. It starts with all bits set, so that an unwritten element fails its check.
template <class T> class DeviceArray {
public:
  explicit DeviceArray(std::size_t size) : size_(size) {
    check(cudaMalloc(&data_, bytes()));
    poison();
  }
  explicit DeviceArray(const std::vector<T> &values) : DeviceArray(values.size()) { set(values); }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T *get() const { return data_; }
  void zero() const { check(cudaMemset(data_, 0, bytes())); }
  void poison() const { check(cudaMemset(data_, 0xff, bytes())); }
  void set(const std::vector<T> &values) const {
    check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

private:
  std::size_t bytes() const { return size_ * sizeof(T); }

  std::size_t size_;
  T *data_;
};

// Median seconds, by the host's clock, for `work` and the wait that follows it. `reset` runs
// untimed before each call.
template <class Reset, class Work> double median_seconds(Reset reset, Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr int warm_ups = 2, repeats = 7;
  std::vector<double> seconds;
  for (int i = 0; i < warm_ups + repeats; ++i) {
    reset();
    check(cudaDeviceSynchronize());
    const auto start = Clock::now();
    work();
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    check(cudaGetLastError());
    if (i >= warm_ups) seconds.push_back(elapsed.count());
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds[seconds.size() / 2];
}

template <class Work> double median_seconds(Work work) {
  return median_seconds([] {}, work);
}

inline void report_ms(const char *name, double seconds) {
  std::printf("%s %.3f ms\n", name, seconds * 1e3);
}
inline void report_us(const char *name, double seconds) {
  std::printf("%s %.3f us\n", name, seconds * 1e6);
}

// Calls `visit` with about `count` indices below `n`. The stride is odd, so that they fall on every
// place in a block.
template <class Visit> void sample(std::size_t n, std::size_t count, Visit visit) {
  for (std::size_t i = 0; i < n; i += n / count | 1) visit(i);
  visit(n - 1);
}

inline void check_near(std::size_t index, double got, double want, double tolerance = 0) {
  if (std::abs(got - want) <= tolerance) return;
  std::fprintf(stderr, "MISMATCH: element %zu is %.10g, expected %.10g\n", index, got, want);
  std::exit(1);
}

} // namespace twin
