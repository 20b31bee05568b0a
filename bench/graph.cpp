// A chain of 100 tiny kernels, submitted one by one and replayed as a recorded graph. Each figure
// is the time for one chain. The scale multiplies the number of chains.
#include "harness.hpp"

namespace {

constexpr std::uint32_t kernels = 100;

// Steps do not commute, so a lost, repeated or reordered one changes the result.
std::uint32_t step(std::uint32_t state, std::uint32_t i) { return state * 31u + i; }

void graph(double scale) {
  const std::size_t chains = bench::scaled(200, scale);
  sycl::queue q = bench::in_order_queue();
  bench::DeviceArray<std::uint32_t> array{q, 1};
  std::uint32_t *state = array.get(), want = 0;
  for (std::size_t i = 0; i < chains * kernels; ++i) want = step(want, i % kernels);

  const auto submit_chain = [&] {
    for (std::uint32_t i = 0; i < kernels; ++i)
      q.parallel_for(sycl::range<1>{1}, [=](sycl::id<1> j) { state[j] = step(state[j], i); });
  };
  const auto measure = [&](const char *name, const auto &run_chain) {
    const auto reset = [&] { array.zero(); };
    const double seconds = bench::median_seconds(q, reset, [&] {
      for (std::size_t i = 0; i < chains; ++i) run_chain();
    });
    bench::check_equal(name, 0, array.to_host()[0], want);
    bench::report_us(name, seconds / chains);
  };
  measure("submit_100", submit_chain);

  sycl::ext::oneapi::experimental::command_graph recording{q};
  recording.begin_recording(q);
  submit_chain();
  recording.end_recording();
  auto executable = recording.finalize();
  measure("graph_100", [&] { q.ext_oneapi_graph(executable); });
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, graph); }
