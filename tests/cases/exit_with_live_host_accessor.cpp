// exit() destroys no local variable, so a host accessor can hold commands back for good. Neither
// the runtime nor a static's destructor waits for those, and the commands that can run still do.
// Beyond SYCL 2020, which does not say what works during exit.
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <unistd.h>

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
    h.host_task([] { _exit(1); });
  });
  // This one starts, and then waits for what can never finish.
  owner.q.submit([&](sycl::handler &h) {
    h.host_task([blocked] {
      sycl::event(blocked).wait();
      _exit(2);
    });
  });
  sycl::queue().submit([&](sycl::handler &h) {
    h.host_task([] {
      usleep(100000);
      if (write(1, "ok\n", 3) != 3) _exit(3);
    });
  });
  std::exit(0);
}
