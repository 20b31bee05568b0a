// An OpenCL layer that makes a real platform look older or poorer, so that kernels still run. It
// aborts when a function that such a platform lacks is called.
//
//   STAND_IN_VERSION=1.2         the version of the platform and its devices
//   STAND_IN_LACKS="a b"         any of: spirv profiling usm fine_grain generic platform
//   STAND_IN_FAIL="clName CODE"  that function fails with that code
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>

namespace {

cl_icd_dispatch real, own;

std::string setting(const char *name, const char *otherwise = "") {
  const char *value = std::getenv(name);
  return value ? value : otherwise;
}

std::string version() { return setting("STAND_IN_VERSION", "3.0"); }
bool lacks(const char *what) { return setting("STAND_IN_LACKS").find(what) != std::string::npos; }

[[noreturn]] void misuse(const char *what) {
  std::fprintf(stderr, "the stand-in platform has no %s\n", what);
  std::abort();
}

// The last three parameters of a query.
struct reply {
  size_t room;
  void *to;
  size_t *size;

  cl_int operator()(const void *value, size_t bytes) const {
    if (to && room < bytes) return CL_INVALID_VALUE;
    if (to) std::memcpy(to, value, bytes);
    if (size) *size = bytes;
    return CL_SUCCESS;
  }
  cl_int text(const std::string &value) const { return (*this)(value.c_str(), value.size() + 1); }
  template <class T> cl_int number(T value) const { return (*this)(&value, sizeof value); }
};

cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t room, void *to,
                     size_t *size) {
  if (name == CL_PLATFORM_VERSION && lacks("platform")) return CL_OUT_OF_HOST_MEMORY;
  if (name == CL_PLATFORM_VERSION) return reply{room, to, size}.text("OpenCL " + version() + " ");
  return real.clGetPlatformInfo(platform, name, room, to, size);
}

std::string extensions(cl_device_id device) {
  char listed[8192];
  real.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof listed, listed, nullptr);
  std::string all = listed;
  const auto drop = [&](const std::string &name) { all.erase(all.find(name), name.size()); };
  if (lacks("usm") || version() < "2.0") drop("cl_intel_unified_shared_memory");
  if (lacks("spirv")) drop("cl_khr_il_program");
  return all;
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *to, size_t *size) {
  const reply answer{room, to, size};
  if (name == CL_DEVICE_VERSION) return answer.text("OpenCL " + version() + " ");
  if (name == CL_DEVICE_EXTENSIONS) return answer.text(extensions(device));
  if (name == CL_DEVICE_IL_VERSION) return answer.text(lacks("spirv") ? "" : "SPIR-V_1.0");
  if (name == CL_DEVICE_QUEUE_ON_HOST_PROPERTIES && lacks("profiling"))
    return answer.number<cl_ulong>(0);
  if (name == CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT) {
    if (version() < "3.0") misuse("query for the generic address space");
    return answer.number<cl_bool>(!lacks("generic"));
  }
  if (name == CL_DEVICE_SVM_CAPABILITIES) {
    if (version() < "2.0") misuse("query for SVM");
    const cl_ulong fine = lacks("fine_grain") ? 0 : CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    return answer.number<cl_ulong>(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | fine);
  }
  return real.clGetDeviceInfo(device, name, room, to, size);
}

// Stands between the loader and one function of the driver.
template <auto Member> struct watched;
template <class Result, class... Parameters, Result (*cl_icd_dispatch::*Member)(Parameters...)>
struct watched<Member> {
  static inline const char *name, *since;

  static Result call(Parameters... arguments) {
    if (version() < since) misuse(name);
    char failing[64] = "";
    cl_int code = 0;
    std::sscanf(setting("STAND_IN_FAIL").c_str(), "%63s %d", failing, &code);
    if (std::strcmp(failing, name) != 0) return (real.*Member)(arguments...);
    std::fprintf(stderr, "injected a failure of %s\n", name);
    if constexpr (std::is_same_v<Result, cl_int>) {
      return code;
    } else {
      auto last = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
      if constexpr (std::is_same_v<decltype(last), cl_int *>) *last = code;
      return nullptr;
    }
  }
};

#define WATCH(function, first_version)                                                             \
  (watched<&cl_icd_dispatch::function>::name = #function,                                          \
   watched<&cl_icd_dispatch::function>::since = first_version,                                     \
   own.function = watched<&cl_icd_dispatch::function>::call)

} // namespace

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *to, size_t *size) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  return reply{room, to, size}.number<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *next, cl_uint *own_entries,
                   const cl_icd_dispatch **table) {
  *own_entries = sizeof own / sizeof own.clGetPlatformIDs;
  if (entries < *own_entries) return CL_INVALID_VALUE;
  own = real = *next;
  own.clGetPlatformInfo = platform_info;
  own.clGetDeviceInfo = device_info;
  WATCH(clCreateContext, "1.0");
  WATCH(clCreateBuffer, "1.0");
  WATCH(clBuildProgram, "1.0");
  WATCH(clCreateKernel, "1.0");
  WATCH(clSetKernelArg, "1.0");
  WATCH(clEnqueueNDRangeKernel, "1.0");
  WATCH(clEnqueueMarkerWithWaitList, "1.2");
  WATCH(clCreateCommandQueueWithProperties, "2.0");
  WATCH(clSVMAlloc, "2.0");
  WATCH(clSetKernelExecInfo, "2.0");
  WATCH(clEnqueueSVMMemcpy, "2.0");
  WATCH(clEnqueueSVMMemFill, "2.0");
  WATCH(clCreateProgramWithIL, "2.1");
  WATCH(clGetDeviceAndHostTimer, "2.1");
  *table = &own;
  return CL_SUCCESS;
}
