// What the CUDA twins share. Sizes, timing and output are those of ../harness.hpp.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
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

template <class Distribution>
std::vector<float> random_values(std::size_t n, unsigned seed, Distribution distribution) {
  std::minstd_rand random{seed};
  std::vector<float> values(n);
  for (float &value : values) value = static_cast<float>(distribution(random));
  return values;
}

// Device memory. It starts as NaNs, so that an unwritten element fails its check.
class DeviceArray {
public:
  explicit DeviceArray(std::size_t size) : size_(size) {
    check(cudaMalloc(&data_, bytes()));
    check(cudaMemset(data_, 0xff, bytes()));
  }
  explicit DeviceArray(const std::vector<float> &values) : DeviceArray(values.size()) {
    check(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  ~DeviceArray() { cudaFree(data_); }

  float *get() const { return data_; }
  std::vector<float> to_host() const {
    std::vector<float> values(size_);
    check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

private:
  std::size_t bytes() const { return size_ * sizeof(float); }

  std::size_t size_;
  float *data_;
};

// Median milliseconds, by the host's clock, for `launch` and the wait that follows it.
template <class Launch> double median_ms(Launch launch) {
  using Clock = std::chrono::steady_clock;
  constexpr int warm_ups = 2, repeats = 7;
  std::vector<double> times;
  check(cudaDeviceSynchronize());
  for (int i = 0; i < warm_ups + repeats; ++i) {
    const auto start = Clock::now();
    launch();
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    check(cudaGetLastError());
    if (i >= warm_ups) times.push_back(elapsed.count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void check_near(std::size_t index, float got, double want, double tolerance) {
  if (std::abs(got - want) <= tolerance) return;
  std::fprintf(stderr, "MISMATCH: element %zu is %.10g, expected %.10g\n", index, got, want);
  std::exit(1);
}

} // namespace twin
