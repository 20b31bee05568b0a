// The runtime's threads take no signal, and one that goes to the process group does not disturb a
// compilation.
#include <sycl/sycl.hpp>

#include <atomic>
#include <csignal>
#include <thread>
#include <unistd.h>

int main() {
  setenv("FALX_CACHE_MAX_SIZE", "0", 1);
  setpgid(0, 0); // so that nothing else gets the signals
  if (getpgid(0) != getpid()) return 2;
  std::signal(SIGUSR1, [](int) {});
  sycl::queue q;
  int *data = sycl::malloc_shared<int>(1 << 20, q), taken = 0;
  std::atomic<bool> is_done = false;
  std::thread sender([&] {
    for (; !is_done; usleep(50)) kill(-getpid(), SIGUSR1);
  });
  q.parallel_for(1 << 20, [=](sycl::id<1> i) { data[i] = i; }).wait();
  q.submit([](sycl::handler &h) { h.host_task([] {}); }).wait();
  is_done = true;
  sender.join();

  sigset_t set;
  sigemptyset(&set), sigaddset(&set, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  kill(getpid(), SIGTERM);
  usleep(50000);
  sigwait(&set, &taken);
  std::puts(taken == SIGTERM && data[1000] == 1000 ? "ok" : "wrong");
}
