// When a host task calls exit(), the static destructors run on its thread. Those that would wait
// for that very task, a buffer's and a queue::wait, return instead, and throw nothing.
// Beyond SYCL 2020, which does not say what works during exit.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <thread>

struct WaitAtEnd {
  sycl::queue q{sycl::property::queue::in_order{}};
  ~WaitAtEnd() {
    q.wait_and_throw();
    std::puts("ok");
  }
};

int main() {
  static int value = 0;
  static WaitAtEnd owner;
  static sycl::buffer<int> b(&value, sycl::range<1>(1));
  sycl::queue q = owner.q;
  sycl::buffer<int> gate{sycl::range<1>(1)};
  {
    sycl::host_accessor until_all_is_submitted(gate);
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(b, h, sycl::read_write_host_task);
      sycl::accessor after(gate, h, sycl::read_only_host_task);
      h.host_task([] { std::exit(0); });
    });
    q.submit([&](sycl::handler &h) { h.host_task([] { std::_Exit(1); }); });
  }
  q.wait();
  std::_Exit(2);
}
