// Holds a static queue and a static buffer, whose destructors run under the loader's lock.
#include <sycl/sycl.hpp>

#include <chrono>
#include <thread>

constexpr int N = 1000;

static sycl::queue q;
static sycl::buffer<int> buffer{sycl::range<1>{N}};

static void add(int amount) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor a{buffer, h};
    h.parallel_for(sycl::range<1>{N}, [=](sycl::id<1> i) { a[i] += amount; });
  });
}

// Work is also waited for while the library loads, when Windows lets no new thread start.
static const int at_load = [] {
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{buffer, h, sycl::write_only}, 1); });
  add(2);
  q.submit([&](sycl::handler &h) {
    sycl::accessor a{buffer, h, sycl::read_write_host_task};
    h.host_task([=] { a[0] *= 2; });
  });
  return sycl::host_accessor{buffer}[0];
}();

// Leaves work in flight that ends with 16 in `result[0]`. Returns what loading computed.
extern "C" __declspec(dllexport) int start(int *result) {
  buffer.set_final_data(result);
  q.submit([&](sycl::handler &h) {
    sycl::accessor a{buffer, h, sycl::read_write_host_task};
    h.host_task([=] {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      a[0] *= 2;
    });
  });
  add(4);
  return at_load;
}
