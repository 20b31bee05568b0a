// The heap and the mappings do not grow over a million commands on queues that are never waited
// for as a whole, or over a thousand loads and unloads of a library.
// Beyond SYCL 2020, which sets no bound on a runtime's memory.
#include <algorithm>
#include <cstdio>
#include <dlfcn.h>
#include <fstream>
#include <malloc.h>
#include <sycl/sycl.hpp>
#include <unistd.h>

long mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

// Whether the steps after the first tenth leave less than 256 KB and 50 mappings behind.
template <class Step> bool stays_flat(const char *what, int steps, Step step) {
  for (int i = 0; i < steps / 10; ++i) step(i);
  const long heap = mallinfo2().uordblks, mapped = mappings();
  for (int i = steps / 10; i < steps; ++i) step(i);
  // Code is unloaded in the background, once its device is idle.
  for (int looks = 0;; ++looks, usleep(10'000)) {
    const long bytes = long(mallinfo2().uordblks) - heap, more = mappings() - mapped;
    if (bytes < 256'000 && more < 50) return true;
    if (looks == 300)
      return std::printf("%s left %ld bytes and %ld mappings\n", what, bytes, more), false;
  }
}

int main() {
  sycl::queue q, ordered{sycl::property::queue::in_order{}};
  int *count = sycl::malloc_shared<int>(1, q);
  *count = 0;
  sycl::buffer<int> only_read{sycl::range<1>(1)};
  sycl::host_accessor{only_read}[0] = 1;

  // A driver takes many times as long for each command.
  const int commands = q.get_backend() == sycl::backend::ext_falx_cpu ? 1'000'000 : 100'000,
            batch = 50;
  if (!stays_flat("commands", commands / batch, [&](int) {
        sycl::event last;
        for (int i = 1; i < batch; ++i) last = ordered.single_task([=] { ++*count; });
        q.submit([&](sycl::handler &h) {
           h.depends_on(last);
           sycl::accessor a(only_read, h, sycl::read_only);
           h.single_task([=] { *count += a[0]; });
         }).wait();
      }))
    return 1;

  if (!stays_flat("loads", 1000, [&](int) {
        void *lib = dlopen("./libwork.so", RTLD_NOW);
        reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(lib, "work"))(q, count);
        dlclose(lib);
      }))
    return 1;
  if (*count != commands + 1000) return std::printf("the count is %d\n", *count), 1;
  sycl::free(count, q);
  std::puts("ok");
}
