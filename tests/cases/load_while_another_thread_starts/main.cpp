// One thread makes the first SYCL call while a library's constructor, which holds the loader's
// lock, is about to make its own. Neither waits for the other for ever. Beyond SYCL 2020, which
// does not cover loading libraries.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <sycl/sycl.hpp>
#include <thread>
#include <unistd.h>

int main() {
  int ends[2];
  if (pipe(ends) != 0) return std::puts("set-up failed"), 1;
  setenv("CONSTRUCTOR_PIPE", std::to_string(ends[1]).c_str(), 1);
  bool has_queue = false;
  std::thread other([&] {
    char signal;
    has_queue = read(ends[0], &signal, 1) == 1 && sycl::queue().is_in_order() == false;
  });
  void *library = dlopen("./libearly.so", RTLD_NOW);
  if (!library) return std::puts(dlerror()), 1;
  other.join();
  const int *answer = static_cast<int *>(dlsym(library, "answer"));
  std::puts(has_queue && *answer == 42 ? "ok" : "wrong");
}
