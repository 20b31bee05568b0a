// Uses the stand-in driver's GPU in the way that the argument names, and prints `ok` if all is
// well. The stand-in does not run kernels, so results come from copies and fills.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>
#ifndef _WIN32
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#define EXPECT(condition)                                                                          \
  ((condition)                                                                                     \
       ? void()                                                                                    \
       : (std::printf("line %d: %s\n", __LINE__, #condition), std::fflush(stdout), std::_Exit(1)))

namespace {

void rethrow(sycl::exception_list errors) {
  for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
}

sycl::queue gpu_queue(const sycl::property_list &properties = {}) {
  return sycl::queue{sycl::gpu_selector_v, rethrow, properties};
}

sycl::event launch(sycl::queue &q) {
  return q.parallel_for(sycl::range<2>{100'000'000, 3}, [](sycl::id<2>) {});
}

void launch_group(sycl::queue &q, std::size_t items, std::size_t local_bytes) {
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<char> local{local_bytes, h};
    h.parallel_for(sycl::nd_range<1>{items, items}, [=](sycl::nd_item<1>) { local[0] = 1; });
  });
  q.wait_and_throw();
}

template <class Action> std::optional<sycl::exception> error_of(Action action) try {
  action();
  return std::nullopt;
} catch (const sycl::exception &error) {
  return error;
}

bool says(const std::optional<sycl::exception> &error, const char *text) {
  if (error) std::fprintf(stderr, "exception: %s\n", error->what());
  return error && std::strstr(error->what(), text);
}

void description() {
  using namespace sycl::info;
  const sycl::device gpu{sycl::gpu_selector_v};
  EXPECT(gpu.get_info<device::name>() == "Stand-in GPU");
  EXPECT(gpu.get_info<device::max_compute_units>() == 7);
  EXPECT(gpu.get_info<device::max_clock_frequency>() == 1500);
  EXPECT(gpu.get_info<device::global_mem_size>() == 1 << 30);
  EXPECT(gpu.get_info<device::local_mem_size>() == 98 << 10);
  EXPECT(gpu.get_info<device::max_work_item_sizes<3>>() == sycl::range<3>(64, 1024, 1024));
  EXPECT(gpu.has(sycl::aspect::usm_shared_allocations));
  EXPECT(!gpu.has(sycl::aspect::usm_system_allocations));
}

template <std::size_t Size> void fill_and_copy(sycl::queue &q, sycl::usm::alloc kind) {
  using Pattern = std::array<char, Size>;
  Pattern pattern;
  std::iota(pattern.begin(), pattern.end(), 1);
  std::vector<Pattern> result(50);
  Pattern *data = sycl::aligned_alloc<Pattern>(4096, result.size(), q, kind);
  if (!data) throw sycl::exception{sycl::errc::memory_allocation, "no memory"};
  EXPECT(reinterpret_cast<std::uintptr_t>(data) % 4096 == 0);
  q.copy(data, result.data(), result.size(), q.fill(data, pattern, result.size()));
  q.prefetch(data, Size);
  q.wait_and_throw();
  EXPECT(result == std::vector<Pattern>(50, pattern));
  sycl::free(data, q);
}

void usm() {
  sycl::queue q = gpu_queue();
  for (auto kind : {sycl::usm::alloc::device, sycl::usm::alloc::host, sycl::usm::alloc::shared}) {
    fill_and_copy<1>(q, kind);
    fill_and_copy<6>(q, kind);
    fill_and_copy<7>(q, kind);
    fill_and_copy<24>(q, kind);
  }
  EXPECT(!sycl::malloc_device(std::size_t{1} << 40, q));
}

// Data goes from the host through a box on the GPU to a kernel on the CPU, and home.
void buffers() {
  const sycl::range<3> whole{4, 5, 6}, box{2, 3, 4};
  std::vector<int> values(whole.size()), inside(box.size());
  std::iota(values.begin(), values.end(), 0);
  sycl::queue gpu = gpu_queue(), cpu{sycl::cpu_selector_v, rethrow};
  {
    sycl::buffer<int, 3> buffer{values.data(), whole};
    gpu.submit([&](sycl::handler &h) {
      h.copy(sycl::accessor{buffer, h, box, sycl::id<3>{1, 1, 1}, sycl::read_only}, inside.data());
    });
    gpu.submit([&](sycl::handler &h) {
      h.fill(sycl::accessor{buffer, h, box, sycl::id<3>{1, 1, 1}, sycl::write_only}, -1);
    });
    cpu.submit([&](sycl::handler &h) {
      sycl::accessor all{buffer, h};
      h.parallel_for(whole, [=](sycl::id<3> i) { all[i] *= 2; });
    });
  }
  gpu.wait_and_throw();
  cpu.wait_and_throw();
  auto next = inside.begin();
  for (int i = 0; i < int(values.size()); ++i) {
    const int z = i / 30, y = i / 6 % 5, x = i % 6;
    const bool in_box = z >= 1 && z < 3 && y >= 1 && y < 4 && x >= 1 && x < 5;
    EXPECT(values[i] == (in_box ? -2 : 2 * i));
    EXPECT(!in_box || *next++ == i);
  }
}

void launches() {
  sycl::queue q = gpu_queue();
  launch(q);
  launch_group(q, 640, 80 << 10);
  EXPECT(error_of([&] { launch_group(q, 1024, 1); })->code() == sycl::errc::nd_range);
  EXPECT(error_of([&] { launch_group(q, 32, 1 << 20); }));
  launch_group(q, 32, 1);
}

void profiling() {
  using namespace sycl::info::event_profiling;
  sycl::queue q = gpu_queue(sycl::property::queue::enable_profiling{});
  const sycl::event event = launch(q);
  q.wait_and_throw();
  EXPECT(event.get_profiling_info<command_submit>() <= event.get_profiling_info<command_start>());
  EXPECT(event.get_profiling_info<command_start>() <= event.get_profiling_info<command_end>());
}

void bad_ptx() {
  sycl::queue q = gpu_queue();
  EXPECT(says(error_of([&] { launch(q), q.wait_and_throw(); }), "line 3; bad PTX"));
}

void lost_device() {
  sycl::queue q = gpu_queue(), cpu{sycl::cpu_selector_v};
  int *data = sycl::malloc_device<int>(1, q), host = 0;
  EXPECT(says(error_of([&] { launch(q), q.wait_and_throw(); }), "CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT(says(error_of([&] { q.copy(data, &host, 1), q.wait_and_throw(); }), "cannot be used"));
  sycl::free(data, q);
  cpu.single_task([p = &host] { *p = 5; }).wait();
  EXPECT(host == 5);
}

// A diamond, whose copy reads what its fill wrote.
void graph() {
  sycl::queue q = gpu_queue();
  int *data = sycl::malloc_host<int>(2, q);
  if (!data) throw sycl::exception{sycl::errc::memory_allocation, "no memory"};
  sycl::ext::oneapi::experimental::command_graph recording{q};
  recording.begin_recording(q);
  const sycl::event filled = q.fill(data, 7, 1);
  const sycl::event left = q.single_task(filled, [] {}), right = q.memset(data + 1, 0, 4, filled);
  q.copy(data, data + 1, 1, {left, right});
  recording.end_recording();
  auto executable = recording.finalize();
  for (int i = 0; i < 3; ++i) {
    data[0] = data[1] = -1;
    q.ext_oneapi_graph(executable).wait_and_throw();
    EXPECT(data[1] == 7);
  }
  sycl::free(data, q);
}

// Whatever call fails, each part either throws or gives the right result.
void any_failure() {
  for (auto part : {usm, buffers, profiling, graph}) says(error_of(part), "");
  says(error_of([] {
         sycl::queue q = gpu_queue();
         launch_group(q, 32, 80 << 10);
       }),
       "");
}

// It is built before the driver starts, so the driver's own statics would be destroyed first.
struct EarlyGlobal {
  std::optional<sycl::queue> q;
  std::optional<sycl::buffer<int>> buffer;
  int *data = nullptr, home[4] = {};
  ~EarlyGlobal() {
    if (!q) return;
    buffer.reset();
    EXPECT(home[3] == 9);
    const bool closes_early = std::getenv("CLOSES_EARLY");
    EXPECT(error_of([&] { q->single_task([] {}), q->wait_and_throw(); }).has_value() ==
           closes_early);
    sycl::free(data, *q);
    q.reset();
    EXPECT(sycl::queue{}.get_device().is_cpu() == closes_early);
    std::puts("ok");
  }
} early;

void exit_with_live_objects() {
  sycl::queue &q = early.q.emplace(gpu_queue());
  early.data = sycl::malloc_device<int>(4, q);
  early.buffer.emplace(early.home, sycl::range<1>{4});
  launch(q).wait();
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{*early.buffer, h}, 9); });
  q.fill(early.data, 1, 4, launch(q));
  std::exit(0);
}

void no_gpu() {
  EXPECT(sycl::device::get_devices(sycl::info::device_type::gpu).empty());
  EXPECT(sycl::queue{}.get_device().is_cpu());
}

#ifndef _WIN32
// A fault shows only at a later call, so the error names the kernels that were running.
void late_fault() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  q.single_task<class innocent>([] {}).wait_and_throw();
  setenv("STAND_IN_FAULT", "1", 1);
  q.single_task<class culprit>([] {});
  const auto error = error_of([&] { q.wait_and_throw(); });
  EXPECT(says(error, "culprit`: cu") && !says(error, "innocent"));
  EXPECT(says(error_of([&] { launch(q); }), "culprit"));
}

long calls(const char *what) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<long (*)(const char *)>(dlsym(driver, "stand_in_count"))(what);
}

void spare_local_memory() {
  sycl::queue q = gpu_queue();
  const long most = q.get_device().get_info<sycl::info::device::local_mem_size>();
  for (const long bytes : {256L, most}) {
    launch_group(q, 32, bytes);
    q.wait_and_throw();
    EXPECT(calls("shared bytes of the last launch") == bytes + 512);
  }
}

// The size leaves a short last chunk, and neither side is aligned.
void staged_copies() {
  constexpr std::size_t size = (9 << 20) + 77;
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  std::vector<unsigned char> source(size + 1), target(size + 2, 0xee);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = i % 251;
  auto *on_device = sycl::malloc_device<unsigned char>(size + 3, q);
  q.memcpy(on_device + 3, source.data() + 1, size);
  q.memcpy(target.data() + 1, on_device + 3, size).wait_and_throw();
  EXPECT(std::equal(source.begin() + 1, source.end(), target.begin() + 1));
  EXPECT(target.front() == 0xee && target.back() == 0xee);
  const sycl::device cpu(sycl::cpu_selector_v);
  const bool has_helper = cpu.get_info<sycl::info::device::max_compute_units>() > 1;
  EXPECT(calls("cuMemcpyAsync") == (has_helper ? 38 : 2));
  sycl::free(on_device, q);
}

// The completion thread adds an event now and then, if the thread that submits is held up.
void few_events() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{}), unordered = gpu_queue();
  sycl::buffer<int> buffer{1};
  for (int i = 0; i < 1000; ++i) launch(q);
  for (int i = 0; i < 1000; ++i) launch(q).wait();
  // The chain behind this task is most likely issued while the queue is being waited for.
  std::promise<void> submitted;
  unordered.submit([&](sycl::handler &h) {
    sycl::accessor{buffer, h, sycl::write_only_host_task};
    h.host_task([future = submitted.get_future()] { future.wait(); });
  });
  for (int i = 0; i < 1000; ++i)
    unordered.submit([&](sycl::handler &h) { h.fill(sycl::accessor{buffer, h}, i); });
  submitted.set_value();
  unordered.wait();
  EXPECT(sycl::host_accessor{buffer}[0] == 999);
  EXPECT(calls("cuEventRecord") < 750 && calls("cuStreamWaitEvent") == 0);
}

// The driver is slow for the completion thread, so launches pile up once that helps. On a busy
// machine it seldom does, so the launches in between must be quick. The driver checks their order.
void gathered_launches() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  int launched = 0;
  for (; calls("cuGraphLaunch") < 20; q.wait_and_throw())
    for (int i = 0; i < 100; ++i) {
      q.single_task([number = launched++] { (void)number; });
      q.parallel_for(7, [number = launched++](sycl::id<1>) { (void)number; });
    }
  EXPECT(calls("in order") == launched && calls("cuLaunchKernel") <= launched - 3 * 19);
}

// A large launch that only reads one of its arrays does not wait, and no launch in a graph starts
// early.
void overlapping_launches() {
  namespace ext = sycl::ext::oneapi::experimental;
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  constexpr std::size_t large = 1 << 18;
  int *const from = sycl::malloc_device<int>(large, q), *const to =
                                                            sycl::malloc_device<int>(large, q);
  const auto copy = [&](std::size_t n) {
    q.parallel_for(n, [=](std::size_t i) { to[i] = from[i]; });
  };
  for (int i = 0; i < 1000; ++i) copy(i % 40 == 0 ? large : 7);
  q.wait_and_throw();
  EXPECT(calls("early launches") > 0);
  ext::command_graph graph{q};
  graph.begin_recording(q);
  copy(7), copy(7);
  graph.end_recording();
  q.ext_oneapi_graph(graph.finalize()).wait_and_throw();
  sycl::free(from, q), sycl::free(to, q);
}

void lone_launches() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  int launched = 0;
  const auto step = [&] { return q.single_task([number = launched++] { (void)number; }); };
  for (int i = 0; i < 1000; ++i) step().wait_and_throw();
  const long graphs = calls("cuGraphLaunch");
  EXPECT(graphs > 700 && calls("cuGraphInstantiateWithFlags") == 1);
  for (int i = 0; i < 100; ++i) step(), step().wait_and_throw();
  EXPECT(calls("cuGraphLaunch") <= graphs + 1 && calls("in order") == launched);
}

// The driver has 10 MiB.
void pooled_memory() {
  sycl::queue q = gpu_queue();
  const auto use_buffer = [&](std::size_t bytes) {
    sycl::buffer<char> buffer{bytes};
    q.submit([&](sycl::handler &h) {
      h.single_task<class hungry>([a = sycl::accessor{buffer, h}] { a[0] = 1; });
    });
    q.wait_and_throw();
  };
  for (int i = 0; i < 20; ++i) use_buffer(6 << 20);
  EXPECT(calls("cuMemAlloc_v2") == 1);
  void *large = sycl::malloc_device(8 << 20, q);
  EXPECT(large);
  const auto error = error_of([&] { use_buffer(6 << 20); });
  EXPECT(says(error, "hungry") && error->code() == sycl::errc::memory_allocation);
  sycl::free(large, q);
  use_buffer(6 << 20);
}

template <class Function> Function *driver_function(const char *name) {
  return reinterpret_cast<Function *>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name));
}

// Calls the driver as another library would.
template <class Function, class... Arguments>
int in_cuda(const char *name, Arguments... arguments) {
  void *context = nullptr;
  driver_function<int(void **, int)>("cuDevicePrimaryCtxRetain")(&context, 0);
  driver_function<int(void *)>("cuCtxPushCurrent_v2")(context);
  const int status = driver_function<Function>(name)(arguments...);
  driver_function<int(void **)>("cuCtxPopCurrent_v2")(&context);
  return status;
}

// The driver has 10 MiB.
void recycled_usm() {
  sycl::queue q = gpu_queue();
  const auto churn = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) sycl::free(sycl::malloc_device(6 << 20, q), q);
  };
  churn(1);
  EXPECT(calls("cuMemFree_v2") == 1); // what is freed to make room is free at once
  churn(1000);
  EXPECT(calls("cuMemAlloc_v2") < 500);
  void *large = sycl::malloc_device(8 << 20, q);
  EXPECT(large);
  sycl::free(large, q);
  churn(10);
  const auto is_all_free = [] {
    std::size_t free = 0, total = 0;
    in_cuda<int(std::size_t *, std::size_t *)>("cuMemGetInfo_v2", &free, &total);
    return free == total;
  };
  while (!is_all_free()) usleep(1000);
  EXPECT((calls("cuMemPoolCreate") == 0) == bool(std::getenv("PMI_RANK")));
}

// The driver has 40 MiB.
void memory_for_a_library() {
  sycl::queue q = gpu_queue();
  const auto after = [](auto use_memory) {
    const long before = calls("cuMemAllocFromPoolAsync");
    while (calls("cuMemAllocFromPoolAsync") < before + 3) use_memory();
    void *all = nullptr;
    EXPECT(in_cuda<int(void **, std::size_t)>("cuMemAlloc_v2", &all, 39 << 20) == 0);
    in_cuda<int(void *)>("cuMemFree_v2", all);
  };
  after([&] { sycl::free(sycl::malloc_device(5 << 20, q), q); });
  after([&] {
    sycl::buffer<char> buffer{17 << 20};
    q.submit(
        [&](sycl::handler &h) { h.single_task([a = sycl::accessor{buffer, h}] { a[0] = 1; }); });
    q.wait_and_throw();
  });
}

void small_uploads() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  int *on_device = sycl::malloc_device<int>(1, q), value = 7, back = 0;
  launch(q);
  q.copy(&value, on_device, 1);
  EXPECT(calls("cuMemcpyAsync") == 1 && calls("cuStreamSynchronize") == 0);
  q.copy(on_device, &back, 1).wait_and_throw();
  EXPECT(back == 7);
  sycl::free(on_device, q);
}

// The first few downloads go the plain way, since pinning memory takes long.
void short_copies() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  int *first = sycl::malloc_device<int>(2, q), *second = first + 1;
  const auto rounds = [&](auto round) {
    for (int i = 0; i < 100; ++i) round(i);
    const long before = calls("cuStreamSynchronize") + calls("cuEventSynchronize");
    for (int i = 0; i < 1000; ++i) round(i);
    return calls("cuStreamSynchronize") + calls("cuEventSynchronize") - before;
  };
  EXPECT(rounds([&](int i) {
           int values[2] = {i, -1};
           {
             sycl::buffer<int> buffer{values, 2};
             q.submit([&](sycl::handler &h) {
               h.copy(sycl::accessor{buffer, h, sycl::range<1>{1}, sycl::read_only},
                      sycl::accessor{buffer, h, sycl::range<1>{1}, sycl::id<1>{1}});
             });
           }
           EXPECT(values[1] == i);
         }) < 1500);
  EXPECT(rounds([&](int i) {
           int value = -1;
           q.fill(first, i, 1);
           q.copy(first, &value, 1).wait();
           EXPECT(value == i);
         }) < 1500);
  // An upload is read at once, so it must not start before the download has ended.
  rounds([&](int i) {
    int value = -1, back = -1;
    q.fill(first, i, 1);
    q.copy(first, &value, 1);
    q.copy(&value, second, 1);
    q.copy(second, &back, 1).wait_and_throw();
    EXPECT(back == i);
  });
  sycl::free(first, q);
}

// The program has run before, so its kernel is known.
void warm_start() {
  sycl::queue q = gpu_queue();
  EXPECT(calls("cuStreamCreateWithPriority") == bool(std::getenv("HAS_RUN")));
  launch(q).wait_and_throw();
  EXPECT(calls("cuStreamCreateWithPriority") == 1);
}

void many_queues() {
  std::vector<sycl::queue> queues;
  for (int i = 0; i < 100; ++i) launch(queues.emplace_back(gpu_queue())).wait_and_throw();
  EXPECT(calls("cuStreamCreateWithPriority") == 100);
}

void foreign_memory() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{}), cpu{sycl::cpu_selector_v};
  int *data = nullptr, host = 0;
  in_cuda<int(int **, std::size_t)>("cuMemAlloc_v2", &data, sizeof(int));
  EXPECT(sycl::get_pointer_type(data, q.get_context()) == sycl::usm::alloc::device);
  EXPECT(sycl::get_pointer_type(&host, q.get_context()) == sycl::usm::alloc::unknown);
  q.fill(data, 0x01020304, 1);
  q.copy(data, &host, 1).wait_and_throw();
  EXPECT(host == 0x01020304 && calls("cuMemsetD32Async") == 1 && calls("cuMemcpyAsync") == 1);
  EXPECT(says(error_of([&] { cpu.memset(data, 0, 4); }), "cannot reach"));
}

// The driver aborts if any of this reaches it while the first kernel is running.
void busy_gpu() {
  sycl::queue q = gpu_queue(), other = gpu_queue();
  launch(q).wait();
  void *spare[] = {sycl::malloc_device(64, q), sycl::malloc_host(64, q),
                   sycl::malloc_shared(64, q)};
  setenv("STAND_IN_BUSY", "1", 1);
  launch(q);
  for (void *memory : spare) sycl::free(memory, q);
  usleep(10000);
  setenv("STAND_IN_BUSY", "0", 1);
  q.wait();
  while (calls("cuMemFree_v2") + calls("cuMemFreeHost") < 3) usleep(1000);

  setenv("STAND_IN_BUSY", "1", 1);
  launch(q);
  other.single_task([] {});
  usleep(10000);
  EXPECT(calls("cuLaunchKernel") == 3);
  setenv("STAND_IN_BUSY", "0", 1);
  other.wait_and_throw();
  EXPECT(calls("cuLaunchKernel") == 4);
}

// The driver has 10 MiB.
void freed_in_use() {
  sycl::queue q = gpu_queue(sycl::property::queue::in_order{});
  for (int round = 0; round < 5; ++round) {
    char *data = sycl::malloc_device<char>(6 << 20, q);
    EXPECT(data);
    q.submit([](sycl::handler &h) { h.host_task([] { usleep(5000); }); });
    q.memset(data, 1, 6 << 20);
    sycl::free(data, q);
  }
  q.wait_and_throw();
}

void shared_memory_without_concurrent_access() {
  sycl::queue q = gpu_queue();
  int *data = sycl::malloc_shared<int>(1, q);
  EXPECT(sycl::get_pointer_type(data, q.get_context()) == sycl::usm::alloc::shared);
  EXPECT(calls("cuMemAllocManaged") == 0 && calls("cuMemHostAlloc") == 1);
  const auto scopes =
      q.get_device().get_info<sycl::info::device::atomic_memory_scope_capabilities>();
  EXPECT(!q.get_device().has(sycl::aspect::usm_atomic_shared_allocations) &&
         scopes.back() == sycl::memory_scope::device);
}

void two_gpus() {
  auto gpus = sycl::device::get_devices(sycl::info::device_type::gpu);
  EXPECT(gpus[0].ext_oneapi_can_access_peer(gpus[1]));
  EXPECT(!gpus[0].ext_oneapi_can_access_peer(gpus[1],
                                             sycl::ext::oneapi::peer_access::atomics_supported));
  gpus[0].ext_oneapi_enable_peer_access(gpus[1]);
  EXPECT(error_of([&] { gpus[0].ext_oneapi_enable_peer_access(gpus[1]); })->code() ==
         sycl::errc::invalid);
  gpus[0].ext_oneapi_disable_peer_access(gpus[1]);
  EXPECT(sycl::device{sycl::ext::oneapi::filter_selector{"cuda:gpu:1"}} == gpus[1]);
  EXPECT(gpus[1].get_info<sycl::ext::intel::info::device::uuid>()[1] == 1);
  EXPECT(gpus[1].get_info<sycl::ext::intel::info::device::pci_address>() == "0000:3b:00.0");
  EXPECT(gpus[1].get_info<sycl::ext::intel::info::device::free_memory>() == 1 << 30);
  sycl::queue urgent = gpu_queue(sycl::ext::oneapi::property::queue::priority_high{});
  launch(urgent).wait();
  EXPECT(calls("urgent streams") == 1);
}

void printing() {
  sycl::queue q = gpu_queue();
  q.single_task([] { std::printf("%d\n", 1); }).wait_and_throw();
}

void native_graph() {
  graph();
  EXPECT(calls("cuGraphLaunch") == 3 && calls("cuLaunchKernel") == 1 && calls("edges") == 4);
}

void forked_child() {
  sycl::queue q = gpu_queue();
  launch(q).wait();
  if (fork() == 0) {
    EXPECT(says(error_of([&] { launch(q), q.wait_and_throw(); }), "fork"));
    EXPECT(sycl::queue{}.get_device().is_cpu());
    std::exit(0);
  }
  int status = -1;
  wait(&status);
  EXPECT(status == 0);
  launch(q).wait_and_throw();
}
#endif

} // namespace

int main(int, char **argv) {
#define SCENARIO(name)                                                                             \
  {                                                                                                \
    #name, name                                                                                    \
  }
  const std::map<std::string, void (*)()> scenarios{
      SCENARIO(description),
      SCENARIO(usm),
      SCENARIO(buffers),
      SCENARIO(launches),
      SCENARIO(profiling),
      SCENARIO(bad_ptx),
      SCENARIO(lost_device),
      SCENARIO(any_failure),
      SCENARIO(exit_with_live_objects),
      SCENARIO(no_gpu),
#ifndef _WIN32
      SCENARIO(forked_child),
      SCENARIO(late_fault),
      SCENARIO(few_events),
      SCENARIO(spare_local_memory),
      SCENARIO(staged_copies),
      SCENARIO(pooled_memory),
      SCENARIO(recycled_usm),
      SCENARIO(many_queues),
      SCENARIO(memory_for_a_library),
      SCENARIO(warm_start),
      SCENARIO(lone_launches),
      SCENARIO(small_uploads),
      SCENARIO(short_copies),
      SCENARIO(native_graph),
      SCENARIO(gathered_launches),
      SCENARIO(overlapping_launches),
      SCENARIO(foreign_memory),
      SCENARIO(busy_gpu),
      SCENARIO(freed_in_use),
      SCENARIO(two_gpus),
      SCENARIO(printing),
      SCENARIO(shared_memory_without_concurrent_access),
#endif
  };
  scenarios.at(argv[1])();
  std::puts("ok");
}
