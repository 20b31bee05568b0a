// A module with kernels in a function and in a template.
module;
#include <sycl/sycl.hpp>
export module shapes;

template <class Function> int first_of(Function function) {
  sycl::queue q;
  int *result = sycl::malloc_shared<int>(1, q);
  q.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(
                                                4)]] {
     if (item.get_global_id(0) == 0)
       *result = function(item.get_sub_group().get_max_local_range()[0]);
   }).wait();
  const int value = *result;
  sycl::free(result, q);
  return value;
}

export int sub_group_size() {
  return first_of([](int size) { return size; });
}
export template <class T> int scaled(T by) {
  return first_of([=](int size) { return SIDE * by * size; });
}
