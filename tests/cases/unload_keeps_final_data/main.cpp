// A buffer and its destination belong to the program, so closing the library that joined them loses
// nothing. Where writing takes the library's code, it happens as the library goes.
#include <sycl/sycl.hpp>

#include <dlfcn.h>

int main() {
  sycl::queue q;
  int plain = 0;
  std::vector<int> list;
  {
    sycl::buffer<int> buffers[] = {sycl::range<1>{1}, sycl::range<1>{1}, sycl::range<1>{1}};
    void *library = dlopen("./libplugin.so", RTLD_NOW);
    using Compute = void(sycl::queue &, sycl::buffer<int> *, int *, std::vector<int> &);
    reinterpret_cast<Compute *>(dlsym(library, "compute"))(q, buffers, &plain, list);
    dlclose(library);
    sycl::host_accessor{buffers[0]}[0] += 1;
  }
  std::puts(plain == 8 && list == std::vector{7} ? "ok" : "data was lost");
}
