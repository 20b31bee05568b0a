// A program that exits through the Universal C Runtime, as those of MSVC do, has its work finished
// too.
#include <sycl/sycl.hpp>

#include "../support/windows.hpp"

int main() {
  sycl::queue{}.submit([](sycl::handler &h) {
    h.host_task([] {
      Sleep(200);
      std::puts("ok"), std::fflush(stdout);
    });
  });
  const FARPROC exit = GetProcAddress(LoadLibraryA("ucrtbase.dll"), "exit");
  reinterpret_cast<void (*)(int)>(reinterpret_cast<void *>(exit))(0);
}
