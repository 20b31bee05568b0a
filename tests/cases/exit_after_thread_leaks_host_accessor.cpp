// A thread that has ended never releases its host accessor. At exit, the destructor of a static
// buffer gives up on the command behind that accessor.
// Beyond SYCL 2020, which does not say what works during exit.
#include <cstdio>
#include <sycl/sycl.hpp>
#include <thread>

int main() {
  static int result = 0;
  static sycl::buffer<int> held{sycl::range<1>(1)}, behind{&result, sycl::range<1>(1)};
  static sycl::host_accessor<int> *leaked;
  std::thread([] { leaked = new sycl::host_accessor<int>(held); }).join();
  (*leaked)[0] = 1;
  sycl::queue().submit([&](sycl::handler &h) {
    sycl::accessor in(held, h, sycl::read_only);
    sycl::accessor out(behind, h, sycl::write_only);
    h.single_task([=] { out[0] = in[0]; });
  });
  std::puts("ok");
}
