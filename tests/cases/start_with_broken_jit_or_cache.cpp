// A falx-jit that is missing, crashes or talks nonsense gives a clear exception, and the queue
// stays usable. A cache that cannot be written, or a program that ignores SIGCHLD, changes no
// result. Beyond SYCL 2020, which says nothing about how kernels are compiled.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sycl/sycl.hpp>
#include <sys/resource.h>

namespace fs = std::filesystem;

template <int N> bool computes(sycl::queue &q, int *p) {
  q.single_task([=] { *p = N; }).wait();
  return *p == N;
}

bool refuses(sycl::queue &q, int *p, const char *jit, const char *text) try {
  setenv("FALX_JIT", jit, 1);
  computes<1>(q, p);
  return false;
} catch (const sycl::exception &e) {
  const bool clear = e.code() == sycl::errc::build && std::strstr(e.what(), text);
  if (!clear) std::puts(e.what());
  return clear;
}

int main() {
  char name[] = "a folder XXXXXX";
  if (!mkdtemp(name)) return std::puts("set-up failed"), 1;
  const fs::path folder = fs::absolute(name), jit = folder / "jit";
  setenv("FALX_CACHE_DIR", (folder / "cache").c_str(), 1);
  // NVIDIA's drivers have caches too, and do not survive the limit on file sizes below.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
  sycl::queue q;
  int *p = sycl::malloc_shared<int>(1, q);

  if (!refuses(q, p, jit.c_str(), "is not at") || !refuses(q, p, "./jit", "absolute")) return 1;
  const char *const scripts[][2] = {{"echo last words >&2; kill -KILL $$", "last words"},
                                    {"exit 0", "crashed"},
                                    {"printf 'FALXANS\\0\\1\\0\\0\\0cut'", "crashed"},
                                    {"printf 'FALXANS\\0\\77\\0\\0\\0'", "newer falx"}};
  for (const auto &[script, text] : scripts) {
    std::ofstream(jit) << "#!/bin/sh\n" << script << '\n';
    fs::permissions(jit, fs::perms::owner_all);
    if (!refuses(q, p, jit.c_str(), text)) return std::printf("for `%s`\n", script), 1;
  }
  unsetenv("FALX_JIT");

  // As on a full disk, no file can grow.
  rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit full{0, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  const bool when_full = computes<1>(q, p);
  setrlimit(RLIMIT_FSIZE, &before);

  // Nobody, not even root, can make a folder inside a file.
  setenv("FALX_CACHE_DIR", (jit / "cache").c_str(), 1);
  std::signal(SIGCHLD, SIG_IGN);
  if (!when_full || !computes<2>(q, p)) return std::puts("wrong without a cache"), 1;
  sycl::free(p, q);
  fs::remove_all(folder);
  std::puts("ok");
}
