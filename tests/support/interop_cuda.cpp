// Mixes SYCL with CUDA's driver API. It runs no kernel on the GPU, so the stand-in will do.
#include <cuda.h>
#include <sycl/ext/oneapi/experimental/backend/cuda.hpp>

#include <optional>
#include <thread>

#include "../behaviour/check.hpp"

#define CU(call) CHECK_EQ(call, CUDA_SUCCESS)

constexpr auto cuda = sycl::backend::ext_oneapi_cuda;
static_assert(std::is_same_v<sycl::backend_return_t<cuda, sycl::device>, CUdevice>);
static_assert(std::is_same_v<sycl::backend_return_t<cuda, sycl::buffer<int>>, CUdeviceptr>);

const sycl::device gpu{sycl::gpu_selector_v};
const sycl::context context{gpu};

// Makes CUDA calls as a program does outside a host task.
template <class Calls> void natively(Calls calls) {
  CUcontext native = sycl::get_native<cuda>(context);
  CU(cuCtxPushCurrent(native));
  calls();
  CU(cuCtxPopCurrent(&native));
}

TEST_CASE("devices and contexts come back from their handles") {
  CHECK(sycl::make_device<cuda>(sycl::get_native<cuda>(gpu)) == gpu);
  const auto adopted = sycl::make_context<cuda>(sycl::get_native<cuda>(context));
  CHECK(sycl::queue(adopted, gpu).get_device() == gpu);
  CHECK_THROWS(sycl::errc::invalid, sycl::make_device<cuda>(99));
  CHECK_THROWS(sycl::errc::backend_mismatch, sycl::get_native<sycl::backend::opencl>(gpu));
  CHECK_THROWS(sycl::errc::backend_mismatch,
               sycl::get_native<cuda>(sycl::queue{sycl::cpu_selector_v}));
}

TEST_CASE("later commands follow what a host task leaves in the stream") {
  sycl::queue q{gpu};
  sycl::buffer<int> data{64}, note{1};
  sycl::buffer<int> upper{data, 32, 32};
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{data, h}, 1); });
  q.submit([&](sycl::handler &h) {
    sycl::accessor on_device{upper, h};
    sycl::accessor on_host{note, h, sycl::write_only_host_task};
    h.host_task([=](sycl::interop_handle native) {
      CUcontext current = nullptr;
      CU(cuCtxGetCurrent(&current));
      on_host[0] = current == native.get_native_context<cuda>();
      CHECK_THROWS(sycl::errc::invalid, native.get_native_mem<cuda>(on_host));
      CU(cuMemsetD32Async(native.get_native_mem<cuda>(on_device), 5, 31,
                          native.get_native_queue<cuda>()));
    });
  });
  const sycl::host_accessor result{data};
  CHECK(result[31] == 1 && result[32] == 5 && result[62] == 5 && result[63] == 1);
  CHECK_EQ(sycl::host_accessor{note}[0], 1);
}

TEST_CASE("a handle that outlives its task gives an error") {
  std::optional<sycl::interop_handle> kept;
  sycl::queue{gpu}
      .submit([&](sycl::handler &h) { h.host_task([&](sycl::interop_handle it) { kept = it; }); })
      .wait();
  CHECK_THROWS(sycl::errc::invalid, kept->get_native_queue<cuda>());
}

TEST_CASE("a queue, an event and a buffer are made from the user's, and leave them alive") {
  CUstream stream = nullptr;
  CUevent filled = nullptr;
  CUdeviceptr memory = 0;
  natively([&] {
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuEventCreate(&filled, CU_EVENT_DISABLE_TIMING));
    CU(cuMemAlloc(&memory, 64 * sizeof(int)));
    CU(cuMemsetD32Async(memory, 3, 64, stream));
    CU(cuEventRecord(filled, stream));
  });
  {
    sycl::queue q = sycl::make_queue<cuda>(stream, context);
    CHECK(q.is_in_order() && sycl::get_native<cuda>(q) == stream);
    const sycl::event event = sycl::make_event<cuda>(filled, context);
    CHECK(event.get_backend() == cuda && sycl::get_native<cuda>(event) == filled);
    CHECK_THROWS(sycl::errc::invalid, sycl::make_buffer<cuda, int>(memory + 4, context));
    auto buffer = sycl::make_buffer<cuda, int>(memory, context, event);
    CHECK(buffer.size() == 64 && sycl::get_native<cuda>(buffer) == memory);
    const sycl::event last =
        q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{buffer, h, sycl::range{2}}, 4); });
    const CUevent native = sycl::get_native<cuda>(last);
    natively([&] { CU(cuEventSynchronize(native)); });
    sycl::host_accessor{buffer}[63] += 3;
  }
  int result[64] = {};
  natively([&] {
    CU(cuMemcpyDtoHAsync(result, memory, sizeof result, stream));
    CU(cuStreamSynchronize(stream));
    CU(cuMemFree(memory));
    CU(cuEventDestroy(filled));
    CU(cuStreamDestroy(stream));
  });
  CHECK(result[1] == 4 && result[2] == 3 && result[63] == 6);
}

TEST_CASE("each platform has an automatic device") {
  const auto automatic = sycl::info::device_type::automatic;
  const std::vector<sycl::device> all = sycl::device::get_devices(automatic);
  CHECK(all.size() == sycl::platform::get_platforms().size() && all.at(0) == sycl::device());
  for (const sycl::device &each : all)
    CHECK(each.get_platform().get_devices(automatic) == std::vector{each});
}

TEST_CASE("one buffer moves through queues on three back ends") {
  const auto is_opencl = [](const sycl::device &d) {
    return d.get_backend() == sycl::backend::opencl ? 1 : -1;
  };
  sycl::queue on_cpu{sycl::cpu_selector_v}, on_opencl{is_opencl}, on_gpu{gpu};
  CHECK(on_cpu.get_backend() == sycl::backend::ext_falx_cpu && on_gpu.get_backend() == cuda);
  std::vector<int> values(1000, 1);
  {
    sycl::buffer buffer{values};
    const auto step = [&](sycl::queue &q) {
      q.submit([&](sycl::handler &h) {
        sycl::accessor all{buffer, h};
        h.parallel_for(1000, [=](sycl::id<1> i) { all[i] = 2 * all[i] + int(i); });
      });
    };
    step(on_cpu);
    step(on_opencl);
    on_gpu.submit([&](sycl::handler &h) {
      h.copy(sycl::accessor{buffer, h, sycl::range{500}, sycl::read_only},
             sycl::accessor{buffer, h, sycl::range{500}, sycl::id{500}, sycl::write_only});
    });
    step(on_opencl);
    step(on_cpu);
  }
  for (int i = 0; i < 1000; ++i) CHECK_EQ(values[i], 4 * (4 + 3 * (i % 500)) + 3 * i);
}

int main() { return check::run_cases(); }

TEST_CASE("a short copy to plain memory that nothing holds back is done when it is submitted") {
  sycl::queue q{gpu};
  int *status = sycl::malloc_device<int>(1, q), seen = 0;
  q.fill(status, 7, 1).wait();
  q.memcpy(&seen, status, sizeof seen);
  CHECK_EQ(seen, 7);
  q.wait();
  sycl::free(status, q);
}

TEST_CASE("a native command is called at once, and its work follows and precedes its neighbours") {
  sycl::queue q{gpu, sycl::property::queue::enable_profiling{}}, other{gpu};
  sycl::buffer<int> data{64};
  other.submit([&](sycl::handler &h) { h.fill(sycl::accessor{data, h}, 1); });
  std::thread::id caller;
  const sycl::event native = q.submit([&](sycl::handler &h) {
    sycl::accessor on_device{data, h};
    h.ext_codeplay_enqueue_native_command([=, &caller](sycl::interop_handle handle) {
      caller = std::this_thread::get_id();
      // Libraries ask the queue itself.
      CHECK(sycl::get_native<cuda>(q) == handle.get_native_queue<cuda>());
      CU(cuMemsetD32Async(handle.get_native_mem<cuda>(on_device), 5, 32,
                          handle.get_native_queue<cuda>()));
    });
  });
  CHECK(caller == std::this_thread::get_id());
  other.submit([&](sycl::handler &h) { h.fill(sycl::accessor{data, h, sycl::range{2}}, 7); });
  const sycl::host_accessor result{data};
  CHECK(result[1] == 7 && result[2] == 5 && result[31] == 5 && result[32] == 1);
  using namespace sycl::info::event_profiling;
  CHECK(native.get_profiling_info<command_start>() <= native.get_profiling_info<command_end>());
}

TEST_CASE("a native command waits for a host task, reports what it throws, and runs in a graph") {
  int errors = 0, calls = 0;
  sycl::queue q{gpu, [&](sycl::exception_list list) { errors += int(list.size()); },
                sycl::property::queue::in_order{}};
  int *data = sycl::malloc_shared<int>(2, q);
  const auto set_first = [&](sycl::handler &h) {
    h.ext_codeplay_enqueue_native_command([=, &calls](sycl::interop_handle handle) {
      CU(cuMemsetD32Async(CUdeviceptr(data), ++calls, 1, handle.get_native_queue<cuda>()));
      if (calls == 1) throw std::runtime_error("after the work");
    });
  };
  q.submit([&](sycl::handler &h) { h.host_task([=] { data[0] = data[1] = 9; }); });
  q.submit(set_first);
  q.wait_and_throw();
  CHECK(data[0] == 1 && data[1] == 9 && errors == 1);

  sycl::ext::oneapi::experimental::command_graph graph{q};
  graph.add(set_first);
  auto ready = graph.finalize();
  q.ext_oneapi_graph(ready);
  q.ext_oneapi_graph(ready).wait();
  CHECK_EQ(data[0], 3);
  sycl::free(data, q);
}
