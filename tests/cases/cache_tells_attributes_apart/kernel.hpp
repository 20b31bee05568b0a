#include <sycl/sycl.hpp>

extern "C" int sub_group_size() {
  sycl::queue q;
  int size = 0;
  q.parallel_for(sycl::nd_range<1>{64, 64}, [out = &size](
                                                sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(
                                                SIZE)]] {
     const int count = sycl::reduce_over_group(item.get_sub_group(), 1, sycl::plus<>{});
     if (item.get_global_id(0) == 0) *out = count;
   }).wait();
  return size;
}
