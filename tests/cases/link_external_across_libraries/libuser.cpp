// Its kernel calls a function that some other library must export.
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int scale(int x);

extern "C" void apply(sycl::queue &q, int *p) {
  q.single_task([=] { *p = scale(*p); }).wait();
}
