// Kernels for gdb to stop in. A comment `@name` marks each line that the test breaks at.
#include <sycl/sycl.hpp>

#include <cstdio>

int twice(int value) {
  const int result = 2 * value; // @helper
  return result;                // @return
}

int main() {
  sycl::queue q;
  int *out = sycl::malloc_shared<int>(8, q), bias = 100;
  q.parallel_for(8, [=](sycl::id<1> i) {
     int square = i[0] * i[0];
     int sum = twice(square); // @range
     sum += bias;
     out[i] = sum;
   }).wait();
  q.submit([&](sycl::handler &h) {
     sycl::local_accessor<int> tile(4, h);
     h.parallel_for(sycl::nd_range<1>(8, 4), [=](sycl::nd_item<1> item) {
       const int rank = item.get_local_id(0), global = item.get_global_id(0);
       tile[rank] = out[global];
       sycl::group_barrier(item.get_group()); // @barrier
       const int mirrored = tile[3 - rank];
       out[global] = mirrored;
     });
   }).wait();
  if (out[0] == 118 && out[7] == 132) std::puts("ok");
}
