// Two builds of a kernel that differ only in an attribute share a cache, as they do after an edit.
// Only the CPU has both sizes of sub-group.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int size_in(const char *file) {
  void *library = dlopen(file, RTLD_NOW);
  const int size = reinterpret_cast<int (*)()>(dlsym(library, "sub_group_size"))();
  dlclose(library);
  return size;
}

int main() {
  setenv("ONEAPI_DEVICE_SELECTOR", "cpu:*", 1);
  puts(size_in("./libeight.so") == 8 && size_in("./libsixteen.so") == 16 ? "ok" : "stale code ran");
}
