// Ending the process with status N while kernels and copies are in flight gives status N, with no
// crash and no hang. ExitProcess skips the program's atexit list, so there Windows kills the
// workers in the middle of their work.
#include <sycl/sycl.hpp>

#include "../support/windows.hpp"

[[noreturn]] void child(int status, bool abruptly) {
  constexpr size_t N = 1 << 14;
  sycl::queue q{sycl::property::queue::in_order{}};
  unsigned *a = sycl::malloc_device<unsigned>(N, q);
  unsigned *b = sycl::malloc_device<unsigned>(N, q);
  q.fill(a, 1u, N);
  for (int step = 0; step < 50; ++step) {
    q.parallel_for(sycl::range<1>(N), [=](sycl::id<1> i) {
      unsigned x = a[i];
      for (int k = 0; k < 500; ++k) x = (x ^ (x >> 7)) * 2654435761u + unsigned(i[0]);
      b[i] = x;
    });
    q.copy(b, a, N);
  }
  if (abruptly) ExitProcess(status);
  std::exit(status);
}

int main(int argc, char **argv) {
  if (argc > 1) child(std::atoi(argv[1]), argc > 2);
  for (const char *wanted : {"0", "3", "42", "7 abruptly"}) {
    const DWORD status = run_self(wanted);
    if (status != DWORD(std::atoi(wanted)))
      return std::printf("%s gave 0x%lx\n", wanted, status), 1;
  }
  std::puts("ok");
}
