// SYCL works in constructor and destructor functions from priority 101, in static and
// thread-local destructors and in atexit handlers, whether they were set up before its first
// use or after. A GPU may have closed by then, and must say so with an exception.
// Beyond SYCL 2020, which does not say what works before main or during exit.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <thread>
#include <unistd.h>

std::atomic<int> uses{0};
bool on_cpu = true, exiting = false;

void use(const char *where) try {
  ++uses;
  int value = 20;
  {
    sycl::queue q;
    on_cpu = q.get_backend() == sycl::backend::ext_falx_cpu;
    sycl::buffer<int> b(&value, sycl::range<1>(1));
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(b, h, sycl::read_write);
      h.single_task([=] { a[0] += 1; });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(b, h, sycl::read_write_host_task);
      h.host_task([=] { a[0] *= 2; });
    });
  }
  if (value != 42) std::printf("%d in %s\n", value, where), std::fflush(stdout), _exit(1);
} catch (const sycl::exception &e) {
  if (on_cpu || !exiting) std::printf("%s in %s\n", e.what(), where), std::fflush(stdout), _exit(1);
}

struct UseAtEnd {
  const char *where;
  ~UseAtEnd() { use(where); }
};

[[gnu::constructor(101)]] void first() {
  std::atexit([] { use("an early atexit handler"); });
  use("the first constructor");
}

[[gnu::destructor(101)]] void last() {
  use("the last destructor");
  std::puts(uses == 9 ? "ok" : "some uses are missing");
}

[[gnu::destructor]] void plain() { use("a destructor function"); }

UseAtEnd global{"a global's destructor"};

int main() {
  static UseAtEnd local{"a static's destructor"};
  thread_local UseAtEnd of_main{"the main thread's thread-local"};
  std::thread([] { thread_local UseAtEnd of_other{"another thread's thread-local"}; }).join();
  std::atexit([] { use("a late atexit handler"); });
  exiting = true;
}
