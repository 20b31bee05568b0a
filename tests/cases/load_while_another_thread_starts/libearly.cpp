// Its constructor lets the other thread start opening the back ends, and then runs a kernel.
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <unistd.h>

static int compute() {
  if (write(std::atoi(std::getenv("CONSTRUCTOR_PIPE")), "!", 1) != 1) return 0;
  usleep(100000);
  int value = 0;
  {
    sycl::buffer<int> b(&value, sycl::range<1>(1));
    sycl::queue().submit([&](sycl::handler &h) {
      sycl::accessor a(b, h);
      h.single_task([=] { a[0] = 42; });
    });
  }
  return value;
}

int answer = compute();
