// A program may end just after a kernel's first launch, while a driver may still be compiling it,
// even if other kernels have run before. Beyond SYCL 2020, which says nothing about work at exit.
#include <cstdio>
#include <sycl/sycl.hpp>

int main() {
  sycl::queue q;
  float *p = sycl::malloc_device<float>(4096, q);
  q.parallel_for(4096, [=](sycl::id<1> i) { p[i] = 1; }).wait();
  q.parallel_for(sycl::nd_range<1>(4096, 64), [=](sycl::nd_item<1> item) {
    float &mine = p[item.get_global_id(0)];
    mine = sycl::inclusive_scan_over_group(item.get_group(), sycl::erf(mine), sycl::plus<>());
  });
  std::puts("ok");
}
