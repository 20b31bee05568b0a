// A host task may call exit(N). Shutdown must not wait for the very thread it runs on.
#include <sycl/sycl.hpp>

#include "../support/windows.hpp"

[[noreturn]] void child() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *value = sycl::malloc_shared<int>(1, q);
  q.single_task([=] { *value = 23; });
  q.submit([&](sycl::handler &h) {
    h.host_task([=] {
      Sleep(100); // lets the main thread reach wait()
      std::exit(*value);
    });
  });
  q.wait();
  std::_Exit(1); // the task never returns, so wait() must not either
}

int main(int argc, char **) {
  if (argc > 1) child();
  const DWORD status = run_self("child");
  if (status != 23) return std::printf("exit(23) gave status 0x%lx\n", status), 1;
  std::puts("ok");
}
