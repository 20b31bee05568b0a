// Copies of 64 MiB between device memory and pinned or pageable host memory. The scale multiplies
// the size.
#include "harness.hpp"

#include <memory>

namespace {

void there_and_back(sycl::queue &q, const std::string &name, std::uint32_t *host, std::size_t n) {
  bench::DeviceArray<std::uint32_t> device{q, n};
  for (std::size_t i = 0; i < n; ++i) host[i] = static_cast<std::uint32_t>(i);

  const double in = bench::median_seconds(q, [&] { q.copy(host, device.get(), n); });
  std::fill_n(host, n, 0u);
  const double out = bench::median_seconds(q, [&] { q.copy(device.get(), host, n); });
  for (std::size_t i = 0; i < n; ++i) bench::check_equal(name.c_str(), i, host[i], i);
  bench::report_ms((name + "_in").c_str(), in);
  bench::report_ms((name + "_out").c_str(), out);
}

void copies(double scale) {
  const std::size_t n = bench::scaled(16 << 20, scale);
  sycl::queue q = bench::in_order_queue();

  const auto release = [&](std::uint32_t *memory) { sycl::free(memory, q); };
  const std::unique_ptr<std::uint32_t, decltype(release)> pinned{
      sycl::malloc_host<std::uint32_t>(n, q), release};
  if (!pinned) throw std::runtime_error("host allocation failed");
  there_and_back(q, "copy_pinned", pinned.get(), n);
  there_and_back(q, "copy_pageable", std::vector<std::uint32_t>(n).data(), n);
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, copies); }
