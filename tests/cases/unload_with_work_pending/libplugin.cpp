// Uses SYCL for the first time in a constructor and for the last time in a destructor, both under
// the loader's lock, and leaves work behind.
#include <memory>
#include <sycl/sycl.hpp>
#include <unistd.h>

namespace {

int sum_of_squares(int count) {
  int sum = 0;
  sycl::queue q;
  sycl::buffer<int> b{sycl::range<1>(count)};
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::write_only, sycl::no_init);
    h.parallel_for(b.get_range(), [=](sycl::id<1> i) { a[i] = int(i[0] * i[0]); });
  });
  // Polling does not help with the work, so the runtime's own threads must do it all.
  const sycl::event added = q.submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::read_only_host_task);
    h.host_task([a, &sum, q]() mutable {
      // This has a kernel compiled and loaded on one of those threads too.
      q.single_task([] {}).wait();
      for (int square : a) sum += square;
    });
  });
  using namespace sycl::info;
  while (added.get_info<event::command_execution_status>() != event_command_status::complete)
    usleep(100);
  return sum;
}

struct Report {
  int at_load = sum_of_squares(1000);
  int *out = nullptr;
  ~Report() { out[0] = at_load, out[1] = sum_of_squares(100); }
} report;

} // namespace

// Fills `out` with the two sums, a mark from a task that can run, one from a task that cannot, and
// one from that task's capture as it is destroyed.
extern "C" void leave_work(int *out) {
  report.out = out;
  sycl::queue q;
  q.submit([&](sycl::handler &h) { h.host_task([=] { usleep(50000), out[2] = 1; }); });
  sycl::buffer<int> b{sycl::range<1>(1)};
  static auto *never_released = new sycl::host_accessor(b);
  (*never_released)[0] = 1;
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::read_only_host_task);
    const std::shared_ptr<int> capture(out + 4, [](int *mark) { *mark = 1; });
    h.host_task([a, capture, out] { out[3] = a[0]; });
  });
}
