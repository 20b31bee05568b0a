// exit() destroys no local variable, so a host accessor can hold commands back for good. Neither
// the runtime nor a static's destructor waits for those, and the commands that can run still do.
// Beyond SYCL 2020, which does not say what works during exit.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <thread>

struct WaitAtEnd {
  sycl::queue q;
  ~WaitAtEnd() { q.wait_and_throw(); }
};

int main() {
  static int result = 0;
  static WaitAtEnd owner;
  static sycl::buffer<int> held{sycl::range<1>(1)}, behind{&result, sycl::range<1>(1)};
  sycl::host_accessor hold(held);
  hold[0] = 1;

  const sycl::event blocked = owner.q.submit([&](sycl::handler &h) {
    sycl::accessor in(held, h, sycl::read_only);
    sycl::accessor out(behind, h, sycl::write_only);
    h.single_task([=] { out[0] = in[0]; });
  });
  owner.q.submit([&](sycl::handler &h) {
    h.depends_on(blocked);
    h.host_task([] { std::_Exit(1); });
  });
  // This one starts on a thread of its own, and then waits for what can never finish.
  static std::atomic<bool> started{false};
  owner.q.submit([&](sycl::handler &h) {
    h.host_task([blocked] {
      started = true;
      sycl::event(blocked).wait();
      std::_Exit(2);
    });
  });
  sycl::queue().submit([&](sycl::handler &h) {
    h.host_task([] {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      std::puts("ok");
    });
  });
  while (!started) std::this_thread::yield();
  std::exit(0);
}
