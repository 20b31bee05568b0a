// After a library is freed, another one with the same kernel name but different code runs its own
// code, not a cached copy of the old kernel.
#include <sycl/sycl.hpp>

#include "../../support/windows.hpp"

int main() try {
  sycl::queue q;
  int *value = sycl::malloc_shared<int>(1, q);
  for (int round = 0; round < 6; ++round) {
    const bool old = round % 2 == 0;
    const char *name = old ? "libold.dll" : "libnew.dll";
    *value = 10;
    find<void(sycl::queue &, int *)>(load(name), "step")(q, value);
    if (*value != (old ? 13 : 30)) return std::printf("round %d gave %d\n", round, *value), 1;
    unload(name);
  }
  sycl::free(value, q);
  std::puts("ok");
} catch (const sycl::exception &e) {
  std::printf("exception: %s\n", e.what());
  return 1;
}
