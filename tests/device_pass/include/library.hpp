// A library that chooses its code as real ones do.
#pragma once

#include <sycl/sycl.hpp>

#if defined(__SYCL_DEVICE_ONLY__) && defined(__SPIR__)
#include <on_device.hpp>
#define CONSTANT __attribute__((opencl_constant))
constexpr int side = 1;
#else
#define CONSTANT
constexpr int side = 0;
#endif

// The kernel's own lambda is written once, whatever it is instantiated with.
template <class Function> int on_device(sycl::queue &q, Function function) {
  int *result = sycl::malloc_shared<int>(1, q);
  q.single_task([=] { *result = function(); }).wait_and_throw();
  const int value = *result;
  sycl::free(result, q);
  return value;
}
