// The process ends with the last of its own threads. Drivers' threads would keep it alive, as they
// do without falx, so this is about the CPU.
#include <sycl/sycl.hpp>

#include <pthread.h>

int main() {
  setenv("ONEAPI_DEVICE_SELECTOR", "cpu:*", 1);
  static int sum = 0;
  std::atexit([] { std::puts(sum == 7 ? "ok" : "the host task has not run"); });
  sycl::queue q{sycl::property::queue::in_order{}};
  int *data = sycl::malloc_shared<int>(1 << 20, q);
  q.parallel_for(1 << 20, [=](sycl::id<1> i) { data[i] = i; });
  q.submit([=](sycl::handler &h) { h.host_task([=] { sum = data[3] + data[4]; }); });
  pthread_exit(nullptr);
}
