// A stand-in for NVIDIA's driver. It is built against NVIDIA's own cuda.h, so its symbols, types
// and constants are the real ones.
//
// Copies and memsets work, but not until something waits for them. Kernels are checked, and not
// run. The process aborts on any misuse, such as a call after this library's destructors have run.
//
// STAND_IN_FAIL="cuLaunchKernel 700" makes the first call of that function fail with that code.
// STAND_IN_FAULT makes the kernels that are launched while it is set use an illegal address.
// STAND_IN_ORDER makes other threads' launches slow, and checks that the closures start with 0, 1,
// 2, … as they run. STAND_IN_MEMORY is how many bytes it can allocate in all. STAND_IN_BAD_PTX
// makes every module fail to load. STAND_IN_VERSION and STAND_IN_MAJOR set the driver's version and
// the GPU's compute capability, and STAND_IN_GPUS their number. STAND_IN_WSL denies the host
// managed memory while kernels run. While STAND_IN_BUSY is set, no event completes, and calls that
// would wait for all kernels abort. STAND_IN_KEEP_PTX names a file for the PTX of a kernel that
// prints.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>
#include <vector>

struct CUctx_st {};
struct CUgraphNode_st {
  std::size_t operation = 0;
  bool starts_early = false;
};
struct CUgraph_st {
  std::vector<std::function<void()>> operations;
  std::deque<CUgraphNode_st> nodes;
  int starts = 0; // the kernels of a line that follow none
  CUgraphNode add_node() { return &nodes.emplace_back(); }
};
struct CUgraphExec_st {
  std::vector<std::function<void()>> operations;
};
struct CUstream_st {
  CUgraph capture = nullptr;
  std::vector<CUgraphNode> after;
};
struct CUevent_st {
  bool timed, recorded = false;
  std::size_t position = 0; // how many operations come before it
  std::chrono::steady_clock::time_point time{};
};
struct CUfunc_st {
  int max_dynamic_shared = 48 << 10;
  bool waits = false; // for the kernel before it
};
struct CUmod_st {
  std::string ptx;
  CUfunc_st function;
  void *variable[2] = {};
};

namespace {

constexpr int opt_in_shared = 99 << 10;
constexpr std::size_t memory_size = 1 << 30;
constexpr std::align_val_t alignment{256};

struct Allocation {
  std::size_t size;
  bool pinned;
};

struct State {
  std::mutex mutex;
  CUctx_st context;
  std::thread::id starter = std::this_thread::get_id();
  std::map<std::thread::id, int> pushed;
  std::map<CUdeviceptr, Allocation> allocations;
  std::deque<std::function<void()>> pending; // one order that is valid for all streams
  std::map<std::string, long> calls;
  std::size_t done = 0, allocated = 0;
  std::size_t pooled = 0; // of those allocated, the bytes that the pool is known to have free
  CUresult sticky = CUDA_SUCCESS;
  bool started = false, stopped = false, injected = false, reaches_peer = false;
  bool is_context_set = false; // by a library that keeps to other rules than falx's
} &state = *new State;

void require(bool condition, const char *rule) {
  if (condition) return;
  std::fprintf(stderr, "stand-in driver: %s\n", rule);
  std::abort();
}

// Like the real driver, this one registers destructors as it loads and again in later calls.
struct Destructor {
  ~Destructor() {
    state.stopped = true;
#ifndef _WIN32 // where the process's other threads are dead by now
    require(state.pending.empty() || state.sticky, "work is in flight as the driver stops");
#endif
  }
} registered_at_load;

int setting(const char *name, int otherwise) {
  const char *value = std::getenv(name);
  return value ? std::atoi(value) : otherwise;
}

CUresult enter(const std::string &function, bool needs_context) {
  require(!state.stopped, ("call after the destructors: " + function).c_str());
  require(!needs_context || state.is_context_set || state.pushed[std::this_thread::get_id()],
          "no context is current");
  ++state.calls[function];
  const char *fail = std::getenv("STAND_IN_FAIL");
  if (fail && !state.injected && std::string{fail}.rfind(function + ' ', 0) == 0) {
    state.injected = true;
    std::fprintf(stderr, "injected a failure\n");
    const auto code = CUresult(std::atoi(fail + function.size()));
    if (code == CUDA_ERROR_ILLEGAL_ADDRESS) state.sticky = code;
    return code;
  }
  return needs_context ? state.sticky : CUDA_SUCCESS;
}

void run_until(std::size_t position) {
  for (; state.done < position; ++state.done, state.pending.pop_front()) state.pending.front()();
}

std::size_t end_position() { return state.done + state.pending.size(); }

void wait_for_kernels() {
  require(!setting("STAND_IN_BUSY", 0), "a call would wait for unrelated kernels");
}

CUresult enqueue(CUstream stream, std::function<void()> operation) {
  require(stream, "the default stream is used");
  if (stream->capture) {
    stream->capture->operations.push_back(std::move(operation));
    stream->after = {stream->capture->add_node()};
  } else {
    state.pending.push_back(std::move(operation));
  }
  return CUDA_SUCCESS;
}

// Checks a launch, and gives what it does when it runs.
std::function<void()> kernel(const CUDA_KERNEL_NODE_PARAMS &launch) {
  const auto &[function, gx, gy, gz, bx, by, bz, shared, parameters, extra, other, context] =
      launch;
  require(gx && gy && gz && gx <= 0x7fffffff && gy <= 0xffff && gz <= 0xffff, "a wrong grid");
  require(bx && by && bz && bz <= 64 && bx * by * bz <= 640, "a wrong block");
  require(int(shared) <= function->max_dynamic_shared, "too much shared memory");
  state.calls["shared bytes of the last launch"] = shared;
  require(parameters[0] && parameters[1] && !extra && !other && !context, "wrong parameters");
  const bool faults = std::getenv("STAND_IN_FAULT");
  const long number = setting("STAND_IN_ORDER", 0) ? *static_cast<int *>(parameters[0]) : -1;
  return [=] {
    if (faults) state.sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    require(number < 0 || number == state.calls["in order"]++, "kernels run out of order");
  };
}

// Whether the driver allocated these bytes. They must not run over an allocation's end.
bool is_ours(CUdeviceptr address, std::size_t size) {
  auto found = state.allocations.upper_bound(address);
  if (found == state.allocations.begin()) return false;
  const CUdeviceptr end = std::prev(found)->first + std::prev(found)->second.size;
  require(address >= end || address + size <= end, "an access runs over an allocation's end");
  return address < end;
}

char *host(CUdeviceptr address) { return reinterpret_cast<char *>(address); }

void trim_pool() { state.allocated -= std::exchange(state.pooled, 0); }

CUresult allocate(CUdeviceptr *address, std::size_t size, bool pinned) {
  if (size > std::size_t(setting("STAND_IN_MEMORY", memory_size)) - state.allocated) trim_pool();
  if (size == 0 || size > std::size_t(setting("STAND_IN_MEMORY", memory_size)) - state.allocated)
    return size ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
  *address = CUdeviceptr(std::memset(operator new(size, alignment), 0xcd, size));
  state.allocations[*address] = {size, pinned};
  state.allocated += size;
  ++state.calls["allocations"];
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address, bool pinned) {
  wait_for_kernels();
  const auto found = state.allocations.find(address);
  require(found != state.allocations.end() && found->second.pinned == pinned, "a wrong free");
  state.allocated -= found->second.size;
  state.allocations.erase(found);
  operator delete(host(address), alignment);
  return CUDA_SUCCESS;
}

CUresult copy_rows(CUdeviceptr to, std::size_t to_pitch, CUdeviceptr from, std::size_t from_pitch,
                   std::size_t width, std::size_t rows, CUstream stream) {
  require(to_pitch >= width && from_pitch >= width, "a pitch is shorter than a row");
  const auto are_ours = [=] {
    return int(is_ours(to, (rows - 1) * to_pitch + width)) +
           int(is_ours(from, (rows - 1) * from_pitch + width));
  };
  enqueue(stream, [=, before = are_ours()] {
    require(are_ours() == before, "memory is freed before its copy");
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(host(to) + row * to_pitch, host(from) + row * from_pitch, width);
  });
  if (are_ours() < 2) run_until(end_position()); // pageable memory makes a copy synchronous
  return CUDA_SUCCESS;
}

template <class T>
CUresult set_rows(CUdeviceptr to, std::size_t pitch, T value, std::size_t width, std::size_t rows,
                  CUstream stream) {
  require(to % sizeof(T) == 0 && pitch % sizeof(T) == 0, "a memset is not aligned");
  require(rows == 1 || pitch >= width * sizeof(T), "a pitch is shorter than a row");
  return enqueue(stream, [=] {
    require(is_ours(to, (rows - 1) * pitch + width * sizeof(T)), "a memset of foreign memory");
    for (std::size_t row = 0; row < rows; ++row)
      std::fill_n(reinterpret_cast<T *>(host(to) + row * pitch), width, value);
  });
}

template <class T, class U> CUresult give(T *result, U value) {
  *result = value;
  return CUDA_SUCCESS;
}

} // namespace

// Defines a function of the driver from its name, its parameters and its body.
#define DEFINE(needs_context, name, parameters, ...)                                               \
  CUresult CUDAAPI name parameters {                                                               \
    const std::lock_guard lock{state.mutex};                                                       \
    if (const CUresult error = enter(__func__, needs_context)) return error;                       \
    __VA_ARGS__;                                                                                   \
    return CUDA_SUCCESS;                                                                           \
  }
#define GLOBAL(...) DEFINE(false, __VA_ARGS__)
#define IN_CONTEXT(...) DEFINE(true, __VA_ARGS__)

// How often a function has been called, or for "edges" how many those graphs have had.
extern "C" long stand_in_count(const char *what) {
  const std::lock_guard lock{state.mutex};
  return state.calls[what];
}

GLOBAL(cuInit, (unsigned flags), {
  static Destructor registered_at_start;
  state.started = flags == 0;
})
GLOBAL(cuDriverGetVersion, (int *version), *version = setting("STAND_IN_VERSION", CUDA_VERSION))
GLOBAL(cuGetErrorName, (CUresult code, const char **name),
       *name = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR")
GLOBAL(cuGetErrorString, (CUresult, const char **text), *text = "the stand-in failed")

GLOBAL(cuDeviceGetCount, (int *count), require(state.started, "no cuInit"),
       *count = setting("STAND_IN_GPUS", 1))
GLOBAL(cuDeviceGet, (CUdevice * device, int ordinal), *device = ordinal)
GLOBAL(cuDeviceGetName, (char *name, int size, CUdevice), std::snprintf(name, size, "Stand-in GPU"))
GLOBAL(cuDeviceGetUuid_v2, (CUuuid * uuid, CUdevice device), *uuid = {{7, char(device)}})
GLOBAL(cuDeviceGetP2PAttribute,
       (int *value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to),
       require(from != to, "a link to itself"),
       *value = attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED)
GLOBAL(cuDeviceTotalMem, (std::size_t *bytes, CUdevice), *bytes = memory_size)
GLOBAL(cuDeviceGetAttribute, (int *value, CUdevice_attribute attribute, CUdevice), {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    return give(value, 1024);
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
    return give(value, 64);
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return give(value, 32);
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    return give(value, 1'500'000);
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return give(value, 7);
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
    return give(value, 4 << 20);
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return give(value, setting("STAND_IN_MAJOR", 8));
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return give(value, 6);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return give(value, opt_in_shared);
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
  case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
  case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    return give(value, 1);
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    return give(value, !setting("STAND_IN_WSL", 0));
  case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
  case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
    return give(value, 0);
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
    return give(value, 0x3b);
  case CU_DEVICE_ATTRIBUTE_ECC_ENABLED:
  case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
    return give(value, 0);
  default:
    return CUDA_ERROR_INVALID_VALUE;
  }
})

GLOBAL(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice), *context = &state.context)
GLOBAL(cuCtxPushCurrent, (CUcontext context), {
  require(context == &state.context, "a wrong context");
  // A host task that takes an interop_handle keeps one current while it calls falx.
  require(++state.pushed[std::this_thread::get_id()] <= 2, "a context was left current");
})
GLOBAL(cuCtxPopCurrent, (CUcontext *),
       require(state.pushed[std::this_thread::get_id()]--, "no push"))

IN_CONTEXT(cuCtxEnablePeerAccess, (CUcontext, unsigned flags), require(!flags, "reserved flags");
           if (std::exchange(state.reaches_peer,
                             true)) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
IN_CONTEXT(cuCtxDisablePeerAccess, (CUcontext),
           if (!std::exchange(state.reaches_peer, false)) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
IN_CONTEXT(cuMemGetInfo, (std::size_t *free, std::size_t *total), *total = memory_size,
           *free = memory_size - state.allocated)
GLOBAL(cuPointerGetAttributes,
       (unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address), {
         const bool is_known = is_ours(address, 1);
         const bool is_pinned =
             is_known && std::prev(state.allocations.upper_bound(address))->second.pinned;
         for (unsigned i = 0; i < count; ++i)
           *static_cast<unsigned *>(values[i]) =
               attributes[i] != CU_POINTER_ATTRIBUTE_MEMORY_TYPE || !is_known ? 0
               : is_pinned                                                    ? CU_MEMORYTYPE_HOST
                           : CU_MEMORYTYPE_DEVICE;
       })

IN_CONTEXT(cuMemAlloc, (CUdeviceptr * address, std::size_t size),
           return allocate(address, size, false))
IN_CONTEXT(cuMemAllocManaged, (CUdeviceptr * address, std::size_t size, unsigned flags), {
  require(flags == CU_MEM_ATTACH_GLOBAL, "managed memory is not global");
  return allocate(address, size, false);
})
IN_CONTEXT(cuMemHostAlloc, (void **pointer, std::size_t size, unsigned flags), {
  require(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP), "unmapped host memory");
  CUdeviceptr address = 0;
  if (const CUresult error = allocate(&address, size, true)) return error;
  *pointer = host(address);
})
IN_CONTEXT(cuMemFree, (CUdeviceptr address), release(address, false))
IN_CONTEXT(cuMemFreeHost, (void *pointer), release(CUdeviceptr(pointer), true))
IN_CONTEXT(cuMemPoolCreate, (CUmemoryPool * pool, const CUmemPoolProps *properties), {
  CUmemPoolProps expected{};
  expected.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  expected.location = {CU_MEM_LOCATION_TYPE_DEVICE, properties->location.id};
  require(!std::memcmp(properties, &expected, sizeof expected), "a wrong pool");
  *pool = reinterpret_cast<CUmemoryPool>(&state.pooled);
})
IN_CONTEXT(cuMemPoolSetAttribute, (CUmemoryPool, CUmemPool_attribute attribute, void *),
           require(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, "a wrong attribute"))
IN_CONTEXT(cuMemPoolSetAccess, (CUmemoryPool, const CUmemAccessDesc *access, std::size_t count),
           require(count == 1 && access->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                       access->flags == (state.reaches_peer ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                                            : CU_MEM_ACCESS_FLAGS_PROT_NONE),
                   "a wrong access"))
IN_CONTEXT(cuMemPoolTrimTo, (CUmemoryPool, std::size_t), trim_pool())
IN_CONTEXT(cuMemAllocFromPoolAsync,
           (CUdeviceptr * address, std::size_t size, CUmemoryPool, CUstream), trim_pool();
           return allocate(address, size, false))
IN_CONTEXT(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), {
  const std::size_t size = state.allocations.at(address).size;
  release(address, false);
  state.allocated += size;
  enqueue(stream, [=] { state.pooled += size; });
})
IN_CONTEXT(cuMemPrefetchAsync, (CUdeviceptr address, std::size_t size, CUdevice, CUstream),
           if (!is_ours(address, size)) return CUDA_ERROR_INVALID_VALUE)
IN_CONTEXT(cuMemAdvise, (CUdeviceptr, std::size_t, CUmem_advise advice, CUdevice),
           require(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY &&
                       advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY,
                   "unknown advice"))

IN_CONTEXT(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream),
           copy_rows(to, size, from, size, size, 1, stream))
IN_CONTEXT(cuMemcpy2DAsync, (const CUDA_MEMCPY2D *c, CUstream stream), {
  require(c->srcMemoryType == CU_MEMORYTYPE_UNIFIED && c->dstMemoryType == CU_MEMORYTYPE_UNIFIED,
          "a copy names its memory types");
  copy_rows(c->dstDevice + c->dstY * c->dstPitch + c->dstXInBytes, c->dstPitch,
            c->srcDevice + c->srcY * c->srcPitch + c->srcXInBytes, c->srcPitch, c->WidthInBytes,
            c->Height, stream);
})
#define MEMSETS(bits, T)                                                                           \
  IN_CONTEXT(cuMemsetD##bits##Async,                                                               \
             (CUdeviceptr to, T value, std::size_t count, CUstream stream),                        \
             set_rows(to, 0, value, count, 1, stream))                                             \
  IN_CONTEXT(cuMemsetD2D##bits##Async,                                                             \
             (CUdeviceptr to, std::size_t pitch, T value, std::size_t width, std::size_t rows,     \
              CUstream stream),                                                                    \
             set_rows(to, pitch, value, width, rows, stream))
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

IN_CONTEXT(
    cuModuleLoadDataEx,
    (CUmodule * module, const void *image, unsigned count, CUjit_option *options, void **values), {
      static Destructor registered_at_first_build;
      require(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER &&
                  options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
              "no error log");
      if (std::getenv("STAND_IN_BAD_PTX")) {
        std::snprintf(static_cast<char *>(values[0]), std::size_t(values[1]), "line 3; bad PTX");
        return CUDA_ERROR_INVALID_PTX;
      }
      *module = new CUmod_st{static_cast<const char *>(image), {}};
    })
IN_CONTEXT(cuModuleUnload, (CUmodule module), delete module)
IN_CONTEXT(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name), {
  if (module->ptx.find(".entry " + std::string{name} + '(') == std::string::npos)
    return CUDA_ERROR_NOT_FOUND;
  module->function.waits = module->ptx.find("griddepcontrol.wait") != std::string::npos;
  *function = &module->function;
})
IN_CONTEXT(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction), {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return give(value, 640);
  if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS) return give(value, 32);
  require(attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ||
              attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
          "an unexpected attribute");
  *value = 0;
})
// A library is a module that reaches the GPU when a function is asked for. That waits for all
// kernels.
CUresult CUDAAPI cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *options,
                                   void **values, unsigned count, CUlibraryOption *, void **,
                                   unsigned) {
  return cuModuleLoadDataEx(reinterpret_cast<CUmodule *>(library), code, count, options, values);
}
CUresult CUDAAPI cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  return cuModuleGetFunction(reinterpret_cast<CUfunction *>(kernel),
                             reinterpret_cast<CUmodule>(library), name);
}
CUresult CUDAAPI cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                                      CUdevice) {
  return cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}
IN_CONTEXT(cuKernelGetFunction, (CUfunction * function, CUkernel kernel), wait_for_kernels(),
           *function = reinterpret_cast<CUfunction>(kernel))
IN_CONTEXT(cuLibraryUnload, (CUlibrary library), wait_for_kernels(),
           delete reinterpret_cast<CUmodule>(library))
IN_CONTEXT(cuLibraryGetGlobal,
           (CUdeviceptr * address, std::size_t *size, CUlibrary library, const char *name), {
             CUmod_st &module = *reinterpret_cast<CUmodule>(library);
             if (module.ptx.find(name) == std::string::npos) return CUDA_ERROR_NOT_FOUND;
             *address = CUdeviceptr(module.variable), *size = sizeof module.variable;
             if (const char *file = std::getenv("STAND_IN_KEEP_PTX"))
               std::ofstream{file} << module.ptx;
           })
IN_CONTEXT(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value), {
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= opt_in_shared,
          "a wrong attribute");
  function->max_dynamic_shared = value;
})
IN_CONTEXT(cuLaunchKernel,
           (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
            unsigned bz, unsigned shared, CUstream stream, void **parameters, void **extra),
           {
             static Destructor registered_at_first_launch;
             if (std::this_thread::get_id() != state.starter)
               std::this_thread::sleep_for(std::chrono::microseconds{setting("STAND_IN_ORDER", 0)});
             enqueue(stream, kernel({function, gx, gy, gz, bx, by, bz, shared, parameters, extra,
                                     nullptr, nullptr}));
           })

CUresult CUDAAPI cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **parameters,
                                  void **extra) {
  require(c->numAttrs == 1 &&
              c->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
              c->attrs->value.programmaticStreamSerializationAllowed == 1,
          "a wrong attribute");
  require(function->waits && !c->hStream->capture, "a kernel starts too early");
  {
    const std::lock_guard lock{state.mutex};
    ++state.calls["early launches"];
  }
  return cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX, c->blockDimY,
                        c->blockDimZ, c->sharedMemBytes, c->hStream, parameters, extra);
}

IN_CONTEXT(cuStreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority), {
  state.calls["urgent streams"] += priority < 0;
  require(flags == CU_STREAM_NON_BLOCKING, "a stream waits for the default stream");
  *stream = new CUstream_st;
})
IN_CONTEXT(cuStreamDestroy, (CUstream stream), delete stream)
IN_CONTEXT(cuStreamSynchronize, (CUstream stream), require(!stream->capture, "a wait in a capture"),
           run_until(end_position());
           return state.sticky)
IN_CONTEXT(cuStreamWaitEvent, (CUstream, CUevent event, unsigned flags),
           require(event->recorded && !flags, "a wrong wait"))
IN_CONTEXT(cuEventCreate, (CUevent * event, unsigned flags),
           *event = new CUevent_st{flags != CU_EVENT_DISABLE_TIMING})
IN_CONTEXT(cuEventDestroy, (CUevent event), delete event)
IN_CONTEXT(cuEventRecord, (CUevent event, CUstream),
           *event = {event->timed, true, end_position(), std::chrono::steady_clock::now()})
CUresult CUDAAPI cuEventSynchronize(CUevent event) {
  while (setting("STAND_IN_BUSY", 0)) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  const std::lock_guard lock{state.mutex};
  if (const CUresult error = enter(__func__, true)) return error;
  run_until(event->position);
  return state.sticky;
}
IN_CONTEXT(cuEventQuery, (CUevent event), {
  if (setting("STAND_IN_BUSY", 0)) return CUDA_ERROR_NOT_READY;
  if (state.done >= event->position) return CUDA_SUCCESS;
  run_until(state.done + 1);
  return CUDA_ERROR_NOT_READY;
})
IN_CONTEXT(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end), {
  require(start->timed && end->timed && state.done >= end->position, "an event has no time");
  *milliseconds = std::chrono::duration<float, std::milli>{end->time - start->time}.count();
})

IN_CONTEXT(cuStreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode), {
  require(!stream->capture && mode == CU_STREAM_CAPTURE_MODE_RELAXED, "a wrong capture");
  *stream = {new CUgraph_st, {}};
})
IN_CONTEXT(cuStreamUpdateCaptureDependencies,
           (CUstream stream, CUgraphNode *nodes, std::size_t count, unsigned flags), {
             require(stream->capture && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES, "no capture");
             stream->after.assign(nodes, nodes + count);
             state.calls["edges"] += count;
           })
IN_CONTEXT(cuStreamGetCaptureInfo,
           (CUstream stream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *graph,
            const CUgraphNode **nodes, std::size_t *count),
           *graph = stream->capture, *nodes = stream->after.data(), *count = stream->after.size())
IN_CONTEXT(cuStreamEndCapture, (CUstream stream, CUgraph *graph),
           *graph = std::exchange(stream->capture, nullptr))
IN_CONTEXT(cuGraphAddEmptyNode,
           (CUgraphNode * node, CUgraph graph, const CUgraphNode *, std::size_t),
           *node = graph->add_node())
IN_CONTEXT(cuGraphCreate, (CUgraph * graph, unsigned), *graph = new CUgraph_st)
IN_CONTEXT(cuGraphAddKernelNode,
           (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, std::size_t count,
            const CUDA_KERNEL_NODE_PARAMS *launch),
           {
             require(!count || (count == 1 && *after == &graph->nodes.back()),
                     "the nodes are not in a line");
             graph->starts += !count;
             (*node = graph->add_node())->operation = graph->operations.size();
             graph->operations.push_back(kernel(*launch));
           })
IN_CONTEXT(cuGraphAddDependencies_v2,
           (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
            const CUgraphEdgeData *edge, std::size_t count),
           {
             require(count == 1 && (*from)->operation + 1 == (*to)->operation,
                     "the nodes are not in a line");
             require(edge->from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC && !edge->to_port &&
                         edge->type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
                     "a wrong edge");
             (*to)->starts_early = true;
             --graph->starts;
           })
IN_CONTEXT(cuGraphExecKernelNodeSetParams,
           (CUgraphExec instance, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *launch),
           require(!node->starts_early || launch->func->waits, "a kernel starts too early"),
           instance->operations.at(node->operation) = kernel(*launch))
IN_CONTEXT(cuGraphInstantiateWithFlags, (CUgraphExec * instance, CUgraph graph, unsigned long long),
           require(graph->starts <= 1, "the nodes are not in a line"),
           *instance = new CUgraphExec_st{graph->operations})
IN_CONTEXT(cuGraphDestroy, (CUgraph graph), delete graph)
IN_CONTEXT(cuGraphExecDestroy, (CUgraphExec instance), delete instance)
IN_CONTEXT(cuGraphLaunch, (CUgraphExec instance, CUstream stream),
           for (const auto &operation : instance->operations) enqueue(stream, operation))
