// Two libraries hold the same kernel under the same name. Whichever is freed first, the other can
// still look the kernel up by name and launch it.
#include <sycl/sycl.hpp>

#include "../../support/windows.hpp"

bool works(HMODULE library, sycl::queue &q, int x) {
  return find<int(sycl::queue &, int)>(library, "square")(q, x) == x * x;
}

int main() try {
  const char *names[] = {"libone.dll", "libtwo.dll"};
  sycl::queue q;
  for (int closed = 0; closed < 2; ++closed) {
    const HMODULE library[] = {load(names[0]), load(names[1])};
    if (!works(library[closed], q, 5)) return std::puts("wrong with both loaded"), 1;
    unload(names[closed]);
    // A new context as well, so that nothing built earlier can hide a lost kernel.
    sycl::queue fresh(sycl::context(q.get_device()), q.get_device());
    if (!works(library[1 - closed], q, 6) || !works(library[1 - closed], fresh, 7))
      return std::printf("wrong after freeing library %d\n", closed), 1;
    unload(names[1 - closed]);
  }
  std::puts("ok");
} catch (const sycl::exception &e) {
  std::printf("exception: %s\n", e.what());
  return 1;
}
