// The global object of a library that the program links is destroyed after all of the program's
// own, and can still use its device.
#include <sycl/sycl.hpp>

int use_device();

int main() {
  use_device();
  sycl::queue{}.single_task([] {}).wait();
}
