// Children that only wait for their parent, as a pool's workers do, hold up none of its
// compilations, although they inherit its connection to falx-jit.
#include <sycl/sycl.hpp>

#include <atomic>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

template <int... Step> void launch(sycl::queue &q, int *sum) {
  (q.single_task([=] { *sum += Step; }).wait(), ...);
}

int main() {
  setenv("FALX_CACHE_MAX_SIZE", "0", 1);
  sycl::queue q;
  int *sum = sycl::malloc_shared<int>(1, q), gate[2];
  if (pipe(gate)) return 2;
  *sum = 0;
  std::atomic<bool> is_done = false;
  std::thread launcher([&] { launch<1, 2, 3, 4, 5, 6, 7, 8>(q, sum), is_done = true; });
  for (int forks = 0; forks < 300 && !is_done; ++forks, usleep(500))
    if (char byte; fork() == 0) close(gate[1]), _exit(read(gate[0], &byte, 1));
  launcher.join();
  close(gate[1]);
  while (wait(nullptr) > 0) {
  }
  std::puts(*sum == 36 ? "ok" : "wrong");
}
