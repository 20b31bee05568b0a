// Kernels get as many threads as the affinity mask and the cgroup's quota allow, unless
// FALX_NUM_THREADS says otherwise, even if OpenMP has pinned the main thread. Idle threads use no
// CPU.
#include <sycl/sycl.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

namespace fs = std::filesystem;

// Once there is a file `cgroup`, it stands in for the kernel's word on this process.
extern "C" int open64(const char *path, int flags, ...) {
  const bool is_mocked = !std::strcmp(path, "/proc/self/cgroup") && !access("cgroup", F_OK);
  return openat(AT_FDCWD, is_mocked ? "cgroup" : path, flags, 0666);
}

void limit_affinity() {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
}

// This pins the main thread to one core, and leaves the process all that it had.
void bind_by_openmp() {
  setenv("OMP_PROC_BIND", "true", 1);
  if (!dlopen("libgomp.so.1", RTLD_NOW)) std::exit(1);
}

unsigned cores_before_binding() {
  if (fork() == 0)
    std::exit(std::min(255u, sycl::device{}.get_info<sycl::info::device::max_compute_units>()));
  int status = 0;
  wait(&status);
  return WEXITSTATUS(status);
}

void limit_quota() {
  std::ofstream{"cgroup"} << "0::/../../.." << fs::current_path().string() << '\n';
  std::ofstream{"cgroup.controllers"} << "cpu\n";
  std::ofstream{"cpu.max"} << "100000 100000\n";
}

void override_limits() {
  limit_affinity();
  setenv("FALX_NUM_THREADS", "24", 1);
}

// Whether there comes a stretch in which no other thread wakes up or spins.
bool falls_idle() {
  for (int attempt = 0; attempt < 200; ++attempt) {
    rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    getrusage(RUSAGE_SELF, &after);
    if (after.ru_nvcsw - before.ru_nvcsw <= 1 && std::clock() - start < CLOCKS_PER_SEC / 1000)
      return true;
  }
  return false;
}

bool works_with(unsigned threads) {
  sycl::queue q{sycl::cpu_selector_v};
  std::vector<int> data(1 << 20);
  for (int i = 0; i < 20; ++i)
    q.parallel_for(data.size(), [p = data.data()](sycl::id<1> j) { ++p[j]; }).wait();
  q.submit([](sycl::handler &h) { h.host_task([] {}); }).wait();
  const bool is_idle = falls_idle();
  unsigned workers = 0;
  bool is_spread = true;
  for (const fs::path &task : fs::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{task / "comm"} >> name;
    workers += name == "falx-compute";
    cpu_set_t cores;
    if (name == "falx-compute" &&
        !sched_getaffinity(std::stoi(task.filename()), sizeof cores, &cores))
      is_spread &= std::getenv("FALX_NUM_THREADS") || unsigned(CPU_COUNT(&cores)) >= threads;
  }
  const unsigned units = q.get_device().get_info<sycl::info::device::max_compute_units>();
  std::fprintf(stderr, "%u units, %u workers, idle: %d\n", units, workers, is_idle);
  return std::min(units, 255u) == threads && workers <= units && is_spread && is_idle &&
         data.back() == 20;
}

int main() {
  unsetenv("FALX_NUM_THREADS");
  setenv("ONEAPI_DEVICE_SELECTOR", "cpu:*", 1);
  using Setting = std::pair<void (*)(), unsigned>;
  for (const auto &[limit, threads] :
       {Setting{bind_by_openmp, cores_before_binding()}, Setting{limit_affinity, 1},
        Setting{limit_quota, 1}, Setting{override_limits, 24}}) {
    if (fork() == 0) {
      limit();
      std::exit(!works_with(threads));
    }
    int status = -1;
    wait(&status);
    if (status != 0) return 1;
  }
  fs::remove("cgroup");
  std::puts("ok");
}
