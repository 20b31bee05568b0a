// ../copies.cpp in CUDA: copies to and from pinned and pageable memory.
#include "harness.cuh"

#include <numeric>
#include <string>

using twin::check;

void copy_both_ways(const std::string &name, unsigned *host, std::size_t n) {
  const twin::DeviceArray<unsigned> device{n};
  const std::size_t bytes = n * sizeof(unsigned);
  std::iota(host, host + n, 0u);
  const double in = twin::median_seconds(
      [&] { check(cudaMemcpy(device.get(), host, bytes, cudaMemcpyHostToDevice)); });
  std::fill(host, host + n, 0u);
  const double out = twin::median_seconds(
      [&] { check(cudaMemcpy(host, device.get(), bytes, cudaMemcpyDeviceToHost)); });
  for (std::size_t i = 0; i < n; ++i) twin::check_near(i, host[i], static_cast<unsigned>(i));
  twin::report_ms((name + "_in").c_str(), in);
  twin::report_ms((name + "_out").c_str(), out);
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 24, twin::scale(argc, argv));
  unsigned *pinned;
  check(cudaMallocHost(&pinned, n * sizeof(unsigned)));
  copy_both_ways("copy_pinned", pinned, n);
  check(cudaFreeHost(pinned));
  copy_both_ways("copy_pageable", std::vector<unsigned>(n).data(), n);
}
