// Each kernel is named after how the two parses differ.
#include <sycl/sycl.hpp>

#ifdef __SYCL_DEVICE_ONLY__
#define EITHER(host, device) device
#else
#define EITHER(host, device) host
#endif

struct Pair {
  int EITHER(first, second), EITHER(second, first);
};

void launch(sycl::queue &q, int *p, int a, int b, Pair pair, EITHER(int, float) number) {
  q.single_task<class Order>([=] { *p = EITHER(a + b, b + a); });
  q.single_task<class Other>([=] { *p = EITHER(a, b); });
  q.single_task<class Fewer>([=] { EITHER(, *p = a); });
  q.single_task<class Layout>([=] { *p = pair.first; });
  q.single_task<class Type>([=] { *p = number; });
  q.single_task<class Fine>([p, a, b] { *p = EITHER(a, b); });
#ifndef __SYCL_DEVICE_ONLY__
  q.single_task([=] { *p = 1; });
#else
  q.single_task([=] { *p = 2; });
#endif
}
