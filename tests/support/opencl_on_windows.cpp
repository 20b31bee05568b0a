// Uses the OpenCL device, if there is one. An argument names a library to load first.
#include <sycl/sycl.hpp>

#include "windows.hpp"

int main(int argc, char **argv) {
  if (argc > 1 && !LoadLibraryA(argv[1])) fail("LoadLibrary");
  for (const sycl::device &device : sycl::device::get_devices()) {
    if (device.get_backend() != sycl::backend::opencl) continue;
    sycl::queue q(device);
    int *cells = sycl::malloc_device<int>(256, q), sent = 42, got = 0;
    q.copy(&sent, cells, 1).wait();
    q.copy(cells, &got, 1).wait();
    q.parallel_for(256, [=](sycl::id<1> i) { cells[i] = 0; }).wait_and_throw();
    std::printf("%s copied %d\n", device.get_info<sycl::info::device::name>().c_str(), got);
  }
  std::puts("ok");
}
