// The stand-in for NVIDIA's driver, with what liboffload and interoperability need besides.
//
// It assembles PTX with the `ptxas` that STAND_IN_PTXAS names, so that liboffload reads real
// cubins. With STAND_IN_TELL it says on standard output when the primary context is released.
#include <cuda.h>

// liboffload uses these in other ways than falx does. They are defined again below.
#define cuDeviceGetAttribute strict_device_attribute
#define cuModuleLoadDataEx strict_load
#define cuLaunchKernel strict_launch
#include "libcuda.cpp"
#undef cuDeviceGetAttribute
#undef cuModuleLoadDataEx
#undef cuLaunchKernel

#include <fstream>
#include <iterator>
#include <tuple>
#include <unistd.h>

struct CUlinkState_st {
  char *log;
  std::string ptx, cubin;
};

namespace {

auto &assembled = *new std::deque<CUlinkState_st>;

// The offset and the size of each parameter of the module that has `function`.
auto &parameters = *new std::map<CUfunction, std::vector<std::pair<std::size_t, std::size_t>>>;

void note_parameters(CUmodule module) {
  auto &list = parameters[&module->function] = {};
  const std::string &ptx = module->ptx;
  const std::size_t entry = ptx.find(".entry"), end = ptx.find(')', entry);
  // As on a real GPU, parameters are aligned by their addresses, which start here.
  constexpr std::size_t first = 0x160;
  for (std::size_t at = entry, offset = first; (at = ptx.find(".param", at + 1)) < end;) {
    std::size_t align = 0, size = 0;
    require(std::sscanf(&ptx[at], ".param .align %zu .b8 %*[^[][%zu]", &align, &size) == 2,
            "a parameter is not passed by value");
    offset = (offset + align - 1) / align * align;
    list.emplace_back(offset - first, size);
    offset += size;
  }
}

std::string run_ptxas(const std::string &ptx) {
  const std::string stem = "stand-in-" + std::to_string(getpid());
  std::ofstream{stem + ".ptx"} << ptx;
  const std::string command = "\"$STAND_IN_PTXAS\" -arch=sm_86 " + stem + ".ptx -o " + stem;
  require(std::system(command.c_str()) == 0, "ptxas failed");
  std::ifstream cubin{stem, std::ios::binary};
  return {std::istreambuf_iterator<char>{cubin}, {}};
}

} // namespace

GLOBAL(cuCtxSetCurrent, (CUcontext context), require(context == &state.context, "a wrong context"),
       state.is_context_set = true)
GLOBAL(cuCtxGetCurrent, (CUcontext * context),
       *context = state.pushed[std::this_thread::get_id()] ? &state.context : nullptr)
GLOBAL(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *flags, int *active), *flags = 0,
       *active = 0)
GLOBAL(cuDevicePrimaryCtxSetFlags, (CUdevice, unsigned), )
GLOBAL(cuDevicePrimaryCtxRelease, (CUdevice), {
  require(state.pending.empty(), "work is in flight as liboffload shuts down");
  if (std::getenv("STAND_IN_TELL")) std::puts("released");
})
GLOBAL(cuDeviceGetUuid, (CUuuid * id, CUdevice), *id = {})
GLOBAL(cuDeviceCanAccessPeer, (int *can, CUdevice, CUdevice), *can = 0)
GLOBAL(cuCtxGetLimit, (std::size_t *value, CUlimit), *value = 1024)
GLOBAL(cuCtxSetLimit, (CUlimit, std::size_t), )

// liboffload asks for every attribute that it knows.
CUresult CUDAAPI cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) return give(value, 48 << 10);
  const bool is_known = strict_device_attribute(value, attribute, device) == CUDA_SUCCESS;
  return is_known ? CUDA_SUCCESS : give(value, 1);
}

IN_CONTEXT(cuMemAllocHost, (void **pointer, std::size_t size),
           return allocate(reinterpret_cast<CUdeviceptr *>(pointer), size, true))
IN_CONTEXT(cuMemGetAddressRange, (CUdeviceptr * base, std::size_t *size, CUdeviceptr address), {
  if (!is_ours(address, 1)) return CUDA_ERROR_NOT_FOUND;
  const auto found = std::prev(state.allocations.upper_bound(address));
  *base = found->first;
  *size = found->second.size;
})

#define COPY(name, Target, Source, condition)                                                      \
  IN_CONTEXT(name, (Target target, Source source, std::size_t size, CUstream stream), {            \
    const auto to = CUdeviceptr(target);                                                           \
    const auto from = CUdeviceptr(source);                                                         \
    require(condition, "a copy takes plain memory for the device's");                              \
    copy_rows(to, size, from, size, size, 1, stream);                                              \
  })
COPY(cuMemcpyHtoDAsync, CUdeviceptr, const void *, is_ours(to, size))
COPY(cuMemcpyDtoHAsync, void *, CUdeviceptr, is_ours(from, size))
COPY(cuMemcpyDtoDAsync, CUdeviceptr, CUdeviceptr, is_ours(to, size) && is_ours(from, size))

IN_CONTEXT(cuStreamCreate, (CUstream * stream, unsigned flags),
           require(flags == CU_STREAM_NON_BLOCKING, "a stream waits for the default stream"),
           *stream = new CUstream_st)
IN_CONTEXT(cuStreamGetCtx, (CUstream, CUcontext *context), *context = &state.context)
IN_CONTEXT(cuStreamQuery, (CUstream), if (!state.pending.empty()) return CUDA_ERROR_NOT_READY)
IN_CONTEXT(cuLaunchHostFunc, (CUstream stream, CUhostFn function, void *data),
           enqueue(stream, [=] { function(data); }))

IN_CONTEXT(cuLinkCreate, (unsigned count, CUjit_option *options, void **values, CUlinkState *link),
           {
             require(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER, "no error log");
             *link =
                 &assembled.emplace_back(CUlinkState_st{static_cast<char *>(values[0]), {}, {}});
           })
IN_CONTEXT(cuLinkAddData,
           (CUlinkState link, CUjitInputType type, void *data, std::size_t, const char *, unsigned,
            CUjit_option *, void **),
           {
             require(type == CU_JIT_INPUT_PTX, "the input is not PTX");
             link->ptx = static_cast<char *>(data);
             if (!std::getenv("STAND_IN_BAD_PTX")) return CUDA_SUCCESS;
             std::strcpy(link->log, "line 3; bad PTX");
             return CUDA_ERROR_INVALID_PTX;
           })
IN_CONTEXT(cuLinkComplete, (CUlinkState link, void **cubin, std::size_t *size),
           link->cubin = run_ptxas(link->ptx), *cubin = link->cubin.data(),
           *size = link->cubin.size())
IN_CONTEXT(cuLinkDestroy, (CUlinkState), )

IN_CONTEXT(cuModuleLoadDataEx,
           (CUmodule * module, const void *image, unsigned, CUjit_option *, void **), {
             static Destructor registered_at_first_build;
             const auto *bytes = static_cast<const char *>(image);
             const auto found = std::find_if(assembled.begin(), assembled.end(), [&](auto &link) {
               return !link.cubin.empty() &&
                      std::mismatch(link.cubin.begin(), link.cubin.end(), bytes).first ==
                          link.cubin.end();
             });
             require(found != assembled.end(), "a module is not a cubin from the linker");
             *module = new CUmod_st{found->ptx, {}};
             note_parameters(*module);
           })
IN_CONTEXT(cuFuncGetParamInfo,
           (CUfunction function, std::size_t index, std::size_t *offset, std::size_t *size), {
             if (index >= parameters[function].size()) return CUDA_ERROR_INVALID_VALUE;
             std::tie(*offset, *size) = parameters[function][index];
           })

// Unpacks the parameters, of which the last starts with the number of work-items.
CUresult CUDAAPI cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                CUstream stream, void **, void **extra) {
  require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE,
          "the parameters are not packed");
  std::unique_lock lock{state.mutex};
  const auto [offset, size] = parameters[function].at(1);
  lock.unlock();
  require(*static_cast<std::size_t *>(extra[3]) == offset + size, "the parameters' size is wrong");
  void *each[] = {extra[1], static_cast<char *>(extra[1]) + offset};
  require(*static_cast<std::size_t *>(each[1]) >= bx / 2, "the launch's sizes are misplaced");
  return strict_launch(function, gx, gy, gz, bx, by, bz, shared, stream, each, nullptr);
}

// liboffload refuses a driver that lacks these, though nothing here makes it call them.
#define UNUSED(function, symbol)                                                                   \
  extern "C" void function() __asm__(symbol);                                                      \
  void function() { require(false, "an unexpected call of " symbol); }
#define UNUSED_AS_IS(name) UNUSED(unused_##name, #name)
UNUSED_AS_IS(cuCtxGetDevice)
UNUSED_AS_IS(cuMemAllocAsync)
UNUSED_AS_IS(cuMemcpyDtoH_v2)
UNUSED_AS_IS(cuMemcpyHtoD_v2)
UNUSED_AS_IS(cuMemcpyPeerAsync)
UNUSED_AS_IS(cuModuleGetGlobal_v2)
UNUSED_AS_IS(cuOccupancyMaxPotentialBlockSize)
UNUSED_AS_IS(cuStreamAddCallback)

// It looks this one up under its first name.
extern "C" CUresult first_event_destroy(CUevent event) __asm__("cuEventDestroy");
CUresult first_event_destroy(CUevent event) { return cuEventDestroy(event); }
