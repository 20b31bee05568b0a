// Waits for a kernel and a host task as it is loaded and as it goes. No new thread can start at the
// first moment, and at process exit the old ones are dead at the second.
#include <cstdio>
#include <sycl/sycl.hpp>

namespace {

int sum_of_squares(int count) {
  int sum = 0;
  sycl::queue q;
  sycl::buffer<int> b{sycl::range<1>(count)};
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::write_only, sycl::no_init);
    h.parallel_for(b.get_range(), [=](sycl::id<1> i) { a[i] = int(i[0] * i[0]); });
  });
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::read_only_host_task);
    h.host_task([a, &sum] {
      for (int square : a) sum += square;
    });
  });
  q.wait_and_throw();
  return sum;
}

struct Report {
  int at_load = sum_of_squares(1000);
  ~Report() {
    std::puts(at_load == 332833500 && sum_of_squares(100) == 328350 ? "ok" : "wrong sums");
    std::fflush(stdout);
  }
} report;

} // namespace
