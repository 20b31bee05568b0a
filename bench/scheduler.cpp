// Launch overheads when a command goes through the scheduler, each as the time for one command.
// Every kernel has a loop whose length is in memory, so no runtime can know that it is trivial.
// The scale multiplies the counts.
#include "harness.hpp"

#include <thread>

namespace {

// A state and the number of steps to take from it, alone on their cache line.
constexpr std::size_t stride = 32;

class States {
public:
  States(sycl::queue &q, std::size_t count) : q_(q), count_(count), array_(q, count * stride) {}

  void reset() {
    std::vector<std::uint32_t> values(count_ * stride, 1);
    q_.memcpy(array_.get(), values.data(), values.size() * sizeof(values[0])).wait_and_throw();
  }

  sycl::event step(std::size_t which, const std::vector<sycl::event> &after = {}) {
    std::uint32_t *state = array_.get() + which * stride;
    return q_.submit([&](sycl::handler &h) {
      h.depends_on(after);
      h.single_task([=] {
        for (std::uint32_t i = 0; i < state[1]; ++i) state[0] = state[0] * 31u + 7u;
      });
    });
  }

  void check(const char *name, std::size_t steps) {
    std::uint32_t want = 1;
    for (std::size_t i = 0; i < steps; ++i) want = want * 31u + 7u;
    const auto values = array_.to_host();
    for (std::size_t i = 0; i < count_; ++i) bench::check_equal(name, i, values[i * stride], want);
  }

private:
  sycl::queue q_;
  std::size_t count_;
  bench::DeviceArray<std::uint32_t> array_;
};

// Back to back on an in-order queue, with one wait at the end.
void scheduled_chain(std::size_t count) {
  sycl::queue q = bench::in_order_queue();
  States states{q, 1};
  const double seconds = bench::median_seconds(
      q, [&] { states.reset(); },
      [&] {
        for (std::size_t i = 0; i < count; ++i) states.step(0);
      });
  states.check("scheduled_chain", count);
  bench::report_us("scheduled_chain", seconds / count);
}

// One kernel, two that depend on it and one that joins those, over and over on an out-of-order
// queue.
void scheduled_diamonds(std::size_t count) {
  sycl::queue q = bench::out_of_order_queue();
  States states{q, 4};
  const double seconds = bench::median_seconds(
      q, [&] { states.reset(); },
      [&] {
        sycl::event last;
        for (std::size_t i = 0; i < count; ++i) {
          const sycl::event top = states.step(0, {last});
          last = states.step(3, {states.step(1, {top}), states.step(2, {top})});
        }
      });
  states.check("scheduled_diamonds", count);
  bench::report_us("scheduled_diamonds", seconds / count / 4);
}

// Four threads, each with a chain of its own in one out-of-order queue.
void scheduled_threads(std::size_t count) {
  constexpr std::size_t threads = 4;
  sycl::queue q = bench::out_of_order_queue();
  States states{q, threads};
  const double seconds = bench::median_seconds(
      q, [&] { states.reset(); },
      [&] {
        std::vector<std::thread> submitters;
        for (std::size_t own = 0; own < threads; ++own)
          submitters.emplace_back([&, own] {
            sycl::event last;
            for (std::size_t i = 0; i < count; ++i) last = states.step(own, {last});
          });
        for (std::thread &submitter : submitters) submitter.join();
      });
  states.check("scheduled_threads", count);
  bench::report_us("scheduled_threads", seconds / count / threads);
}

void scheduler(double scale) {
  scheduled_chain(bench::scaled(4000, scale));
  scheduled_diamonds(bench::scaled(1000, scale));
  scheduled_threads(bench::scaled(1000, scale));
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, scheduler); }
