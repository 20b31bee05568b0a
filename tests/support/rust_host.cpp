// Loads and closes a Rust library, which has a runtime of its own, while its own kernels run.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <dlfcn.h>

int main(int, char **argv) {
  sycl::queue q{sycl::property::queue::in_order{}};
  unsigned *launches = sycl::malloc_shared<unsigned>(1, q), counter = 0;
  *launches = 0;
  for (unsigned round = 1; round <= 3; ++round) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library) return std::puts(dlerror()), 1;
    q.single_task([=] { ++*launches; });
    reinterpret_cast<void (*)(unsigned *)>(dlsym(library, "leave_work_pending"))(&counter);
    dlclose(library);
    q.wait();
    if (counter != 6 * round || *launches != round || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
      return 1;
  }
  sycl::free(launches, q);
  std::puts("ok");
}
