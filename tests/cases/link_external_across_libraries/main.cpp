// A kernel can call a SYCL_EXTERNAL function of another shared library. It gets the definition
// that is loaded now, and a clear error if there is none or if falx-jit is missing.
// Beyond SYCL 2020, which does not cover shared libraries.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <sycl/sycl.hpp>

int main() {
  sycl::queue q;
  int *p = sycl::malloc_shared<int>(1, q);
  void *user = dlopen("./libuser.so", RTLD_LAZY);
  if (!user) return std::puts(dlerror()), 1;
  const auto apply = reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(user, "apply"));
  const auto gives = [&](int expected) { return *p = 10, apply(q, p), *p == expected; };
  const auto refuses = [&](const char *text) {
    try {
      apply(q, p);
    } catch (const sycl::exception &e) {
      return e.code() == sycl::errc::build && std::strstr(e.what(), text);
    }
    return false;
  };

  if (!refuses("scale")) return std::puts("no error without an exporter"), 1;
  void *twice = dlopen("./libdouble.so", RTLD_NOW), *thrice = dlopen("./libtriple.so", RTLD_NOW);
  if (!gives(20)) return std::puts("the first exporter was not used"), 1;
  dlclose(twice);
  if (!gives(30)) return std::puts("the remaining exporter was not used"), 1;
  dlclose(thrice);
  if (!refuses("SYCL_EXTERNAL")) return std::puts("no error after the last exporter went"), 1;

  dlopen("./libdouble.so", RTLD_NOW);
  setenv("FALX_JIT", "/nowhere/falx-jit", 1);
  if (!refuses("needs falx-jit")) return std::puts("no error without falx-jit"), 1;
  sycl::free(p, q);
  std::puts("ok");
}
