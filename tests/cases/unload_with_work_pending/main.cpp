// A library's constructor and destructor can wait for kernels and host tasks. Closing it finishes
// its commands that can run, and destroys those that a host accessor holds back.
// Beyond SYCL 2020, which does not cover unloading libraries.
#include <dlfcn.h>
#include <stdio.h>

int main() {
  for (int round = 0; round < 2; ++round) {
    void *lib = dlopen("./libplugin.so", RTLD_NOW);
    if (!lib) return puts(dlerror()), 1;
    int out[5] = {};
    reinterpret_cast<void (*)(int *)>(dlsym(lib, "leave_work"))(out);
    dlclose(lib);
    if (dlopen("./libplugin.so", RTLD_NOW | RTLD_NOLOAD)) return puts("it is still loaded"), 1;
    if (out[0] != 332833500 || out[1] != 328350 || out[2] != 1 || out[3] != 0 || out[4] != 1)
      return printf("got %d %d %d %d %d\n", out[0], out[1], out[2], out[3], out[4]), 1;
  }
  puts("ok");
}
