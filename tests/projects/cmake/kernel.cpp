#include <CL/sycl.hpp>

#include "factor.hpp"

int scaled(int value) {
  {
    cl::sycl::buffer<int> buffer(&value, 1);
    cl::sycl::queue().submit([&](cl::sycl::handler &group) {
      auto data = buffer.get_access<cl::sycl::access::mode::read_write>(group);
      group.single_task([=] { data[0] *= factor; });
    });
  }
  return value;
}
