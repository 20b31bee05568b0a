// A program without SYCL uses a library that holds a static queue and buffer, with work in flight.
// It may free the library, which writes the buffer back, or just exit. It may also free it while
// something else holds on to it, so that Windows postpones the unload until exit.
#include "../../support/windows.hpp"

int result[1000];

int child(const std::string &ending) {
  if (find<int(int *)>(load("libowner.dll"), "start")(result) != 6) return 1;
  if (ending == "free") {
    unload("libowner.dll");
    if (result[0] != 16 || result[999] != 7) return 2;
  } else if (ending == "postpone") {
    FreeLibrary(load("libowner.dll"));
  }
  return 23;
}

int main(int argc, char **argv) {
  if (argc > 1) return child(argv[1]);
  for (const char *ending : {"free", "exit", "postpone"}) {
    const DWORD status = run_self(ending);
    if (status != 23) return std::printf("%s gave status 0x%lx\n", ending, status), 1;
  }
  std::puts("ok");
}
