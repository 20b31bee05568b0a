// Freed USM stays with the commands that were submitted before, and the caller does not wait for
// them. It is given back all the same, even beside a task that never ends.
#include <sycl/sycl.hpp>

#include <fstream>
#include <future>
#include <malloc.h>
#include <unistd.h>

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * getpagesize();
}

int main() {
  // Otherwise the C library may keep large blocks that a driver has freed.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  sycl::queue q{sycl::property::queue::in_order{}}, other;
  for (std::size_t n : {1 << 10, 1 << 22}) {
    std::promise<void> freed;
    int *scratch = sycl::malloc_shared<int>(n, q), *result = sycl::malloc_shared<int>(1, q);
    q.submit([&](sycl::handler &h) { h.host_task([gate = freed.get_future()] { gate.wait(); }); });
    q.parallel_for(n, [=](sycl::id<1> i) { scratch[i] = 1; });
    q.single_task([=] { *result = scratch[0] + scratch[n - 1]; });
    sycl::free(scratch, other);
    int *next = sycl::malloc_shared<int>(n, q);
    if (reinterpret_cast<std::uintptr_t>(next) % 256) return std::puts("USM is misaligned"), 1;
    std::fill_n(next, n, 0);
    freed.set_value();
    q.wait();
    if (*result != 2 || std::count(next, next + n, 1)) return std::puts("memory was reused"), 1;
    sycl::free(next, q), sycl::free(result, q);
  }

  std::promise<void> stop;
  other.submit([&](sycl::handler &h) { h.host_task([gate = stop.get_future()] { gate.wait(); }); });
  const std::size_t before = resident_bytes(), size = 16 << 20;
  for (int round = 0; round < 20; ++round) {
    char *block = sycl::malloc_host<char>(size, q);
    q.memset(block, 1, size);
    sycl::free(block, q);
    q.wait();
  }
  while (resident_bytes() > before + 8 * size) usleep(1000);
  stop.set_value();
  other.wait();
  std::puts("ok");
}
