// A process can fork at any moment, while another thread keeps the runtime busy. On the CPU the
// child goes on with the parent's own queue. Waiting there for the parent's work is an exception.
// Beyond SYCL 2020, which says nothing about fork.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <sycl/sycl.hpp>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

bool computes(sycl::queue &q) {
  constexpr int N = 1 << 12;
  int *p = sycl::malloc_shared<int>(N, q);
  const sycl::event filled = q.parallel_for(N, [=](sycl::id<1> i) { p[i] = int(i[0]); });
  q.submit([&](sycl::handler &h) {
     h.depends_on(filled);
     h.host_task([=] { p[0] = p[N - 1]; });
   }).wait();
  const bool right = p[0] == N - 1;
  sycl::free(p, q);
  return right;
}

template <class Action> bool blames_fork(Action action) try {
  action();
  return false;
} catch (const sycl::exception &e) {
  return std::strstr(e.what(), "fork");
}

int main() {
  sycl::queue q;
  const bool on_cpu = q.get_backend() == sycl::backend::ext_falx_cpu;
  if (!computes(q)) return std::puts("wrong before fork"), 1;

  std::atomic<bool> done{false}, wrong{false};
  sycl::event unfinished = q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      while (!done)
        if (!computes(q)) wrong = true;
    });
  });
  int status = 0;
  for (int round = 0; round < 30 && status == 0; ++round) {
    const pid_t pid = fork();
    if (pid == 0) {
      alarm(10);
      const bool works = on_cpu ? computes(q) : blames_fork([&] { computes(q); });
      std::exit(works && blames_fork([&] { unfinished.wait(); }) ? 0 : 1);
    }
    if (waitpid(pid, &status, 0) != pid) status = -1;
  }
  done = true;
  q.wait_and_throw();
  if (status != 0 || wrong) return std::printf("wait status 0x%x, wrong %d\n", status, +wrong), 1;
  std::puts("ok");
}
