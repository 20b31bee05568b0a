// Runs a kernel and a host task of its own.
#include <sycl/sycl.hpp>

extern "C" void work(sycl::queue &q, int *count) {
  const sycl::event added = q.single_task([=] { *count += 2; });
  q.submit([&](sycl::handler &h) {
     h.depends_on(added);
     h.host_task([=] { *count -= 1; });
   }).wait();
}
