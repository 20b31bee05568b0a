// An error that arises after its queue has gone waits for an event that could ask for it. Without
// one, it goes to the handler before its command counts as finished.
#include <sycl/sycl.hpp>

#include <future>

int heard = 0;

// Submits a task that fails once the queue has gone.
sycl::event fail_late(sycl::buffer<int> &buffer, std::promise<void> &gone) {
  sycl::queue q{[](sycl::exception_list errors) {
    heard += errors.size();
    std::rethrow_exception(*errors.begin());
  }};
  return q.submit([&](sycl::handler &h) {
    sycl::accessor{buffer, h, sycl::write_only_host_task};
    h.host_task([gate = gone.get_future()] { gate.wait(), throw std::runtime_error{"disk full"}; });
  });
}

int main() {
  sycl::buffer<int> buffer{1};
  std::promise<void> gates[3];
  fail_late(buffer, gates[0]);
  gates[0].set_value();
  (void)sycl::host_accessor{buffer};
  if (heard != 1) return std::puts("without an event, nobody heard"), 1;

  {
    sycl::event event = fail_late(buffer, gates[1]);
    gates[1].set_value();
    event.wait();
    if (heard != 1) return std::puts("the event was not given its chance"), 1;
  }
  if (heard != 2) return std::puts("the error went with its event"), 1;

  try {
    sycl::event event = fail_late(buffer, gates[2]);
    gates[2].set_value();
    event.wait_and_throw();
  } catch (const std::runtime_error &) {
    if (heard == 3) std::puts("ok");
  }
}
