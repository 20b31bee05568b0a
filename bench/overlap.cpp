// The same independent commands on an in-order queue (`_serial`) and on an out-of-order one
// (`_overlapped`). The scale multiplies the work of each.
#include "harness.hpp"

#include <memory>

namespace {

constexpr std::size_t strands = 8;

// Each round needs the one before, so the time cannot be optimised away.
std::uint32_t churn(std::uint32_t value, std::size_t rounds) {
  for (std::size_t i = 0; i < rounds; ++i) value = (value ^ value >> 7) * 2654435761u + 1;
  return value;
}

// Long kernels of one work-item each, which leave nearly all of a device idle.
void kernels(sycl::queue q, const char *name, std::size_t rounds) {
  bench::DeviceArray<std::uint32_t> results{q, strands};
  std::uint32_t *out = results.get();
  const auto reset = [&] { results.poison(); };
  const double seconds = bench::median_seconds(q, reset, [&] {
    for (std::uint32_t i = 0; i < strands; ++i) q.single_task([=] { out[i] = churn(i, rounds); });
  });
  const std::vector<std::uint32_t> got = results.to_host();
  for (std::uint32_t i = 0; i < strands; ++i) bench::check_equal(name, i, got[i], churn(i, rounds));
  bench::report_ms(name, seconds);
}

// Each chunk is copied in, worked on and copied out, so three engines of a GPU can be busy at once.
void pipeline(sycl::queue q, const char *name, std::size_t chunk) {
  const std::size_t n = strands * chunk, rounds = q.get_device().is_gpu() ? 400 : 4;
  bench::DeviceArray<std::uint32_t> device{q, n};
  const auto release = [&](std::uint32_t *memory) { sycl::free(memory, q); };
  const std::unique_ptr<std::uint32_t[], decltype(release)> host{
      sycl::malloc_host<std::uint32_t>(n, q), release};
  if (!host) throw std::runtime_error("host allocation failed");

  const auto reset = [&] {
    for (std::size_t i = 0; i < n; ++i) host[i] = static_cast<std::uint32_t>(i);
  };
  const double seconds = bench::median_seconds(q, reset, [&] {
    for (std::size_t start = 0; start < n; start += chunk) {
      std::uint32_t *data = device.get() + start;
      const sycl::event copied = q.copy(&host[start], data, chunk);
      const sycl::event worked = q.parallel_for(
          sycl::range<1>{chunk}, copied, [=](sycl::id<1> i) { data[i] = churn(data[i], rounds); });
      q.copy(data, &host[start], chunk, worked);
    }
  });
  for (std::size_t i : bench::sample(n, 4096))
    bench::check_equal(name, i, host[i], churn(i, rounds));
  bench::report_ms(name, seconds);
}

void overlap(double scale) {
  const std::size_t rounds = bench::scaled(200'000, scale), chunk = bench::scaled(1 << 20, scale);
  kernels(bench::in_order_queue(), "kernels_serial", rounds);
  kernels(bench::out_of_order_queue(), "kernels_overlapped", rounds);
  pipeline(bench::in_order_queue(), "pipeline_serial", chunk);
  pipeline(bench::out_of_order_queue(), "pipeline_overlapped", chunk);
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, overlap); }
