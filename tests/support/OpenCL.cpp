// A stand-in for Windows' OpenCL.dll: one OpenCL 2.0 device with fine-grained SVM, on which every
// command completes at once. It checks that a kernel is SPIR-V, and does not run it.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl_ext.h>

#include <cstdio>
#include <cstring>
#include <malloc.h>

namespace {

// Every handle is this one.
char object;
template <class Handle> Handle made(cl_int *status = nullptr) {
  if (status) *status = CL_SUCCESS;
  return reinterpret_cast<Handle>(&object);
}

template <class Handle> cl_int only(Handle *list, cl_uint *count = nullptr) {
  if (list) *list = made<Handle>();
  if (count) *count = 1;
  return CL_SUCCESS;
}

// The last three parameters of a query.
struct reply {
  size_t room;
  void *to;
  size_t *size;

  template <class T> cl_int operator()(const T &value) const {
    if (to && room < sizeof value) return CL_INVALID_VALUE;
    if (to) std::memcpy(to, &value, sizeof value);
    if (size) *size = sizeof value;
    return CL_SUCCESS;
  }
};

cl_program program_from_spirv(cl_context, const void *code, size_t, cl_int *status) {
  const cl_program program = made<cl_program>(status);
  if (std::memcmp(code, "\x03\x02\x23\x07", 4) != 0) *status = CL_INVALID_VALUE;
  return program;
}

} // namespace

cl_int clGetPlatformIDs(cl_uint, cl_platform_id *list, cl_uint *count) { return only(list, count); }

cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info name, size_t room, void *to,
                         size_t *size) {
  const reply answer{room, to, size};
  return name == CL_PLATFORM_VERSION ? answer("OpenCL 2.0 ") : answer("Stand-in");
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id, const char *name) {
  if (std::strcmp(name, "clCreateProgramWithILKHR") != 0) return nullptr;
  return reinterpret_cast<void *>(program_from_spirv);
}

cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id *list, cl_uint *count) {
  return only(list, count);
}

cl_int clGetDeviceInfo(cl_device_id, cl_device_info name, size_t room, void *to, size_t *size) {
  const reply answer{room, to, size};
  const size_t group[] = {256, 256, 256};
  switch (name) {
  case CL_DEVICE_NAME:
  case CL_DEVICE_VENDOR:
  case CL_DRIVER_VERSION:
    return answer("Stand-in");
  case CL_DEVICE_VERSION:
    return answer("OpenCL 2.0 ");
  case CL_DEVICE_PROFILE:
    return answer("FULL_PROFILE");
  case CL_DEVICE_EXTENSIONS:
    return answer("cl_khr_il_program");
  case CL_DEVICE_IL_VERSION_KHR:
    return answer("SPIR-V_1.2");
  case CL_DEVICE_TYPE:
    return answer(cl_ulong{CL_DEVICE_TYPE_GPU});
  case CL_DEVICE_SVM_CAPABILITIES:
    return answer(cl_ulong{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER});
  case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    return answer(group[0]);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES:
    return answer(group);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    return answer(cl_ulong{1 << 20});
  case CL_DEVICE_ADDRESS_BITS:
    return answer(cl_uint{64});
  default:
    return room == sizeof(cl_ulong) ? answer(cl_ulong{0}) : answer(cl_uint{1});
  }
}

cl_context clCreateContext(const cl_context_properties *, cl_uint, const cl_device_id *,
                           void (*)(const char *, const void *, size_t, void *), void *,
                           cl_int *status) {
  return made<cl_context>(status);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context, cl_device_id,
                                                    const cl_queue_properties *, cl_int *status) {
  return made<cl_command_queue>(status);
}

cl_kernel clCreateKernel(cl_program, const char *, cl_int *status) {
  return made<cl_kernel>(status);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_kernel_work_group_info name,
                                size_t room, void *to, size_t *size) {
  return reply{room, to, size}(cl_ulong{name == CL_KERNEL_WORK_GROUP_SIZE ? 256u : 0u});
}

cl_int clGetEventInfo(cl_event, cl_event_info, size_t room, void *to, size_t *size) {
  return reply{room, to, size}(cl_int{CL_COMPLETE});
}

void *clSVMAlloc(cl_context, cl_svm_mem_flags, size_t size, cl_uint align) {
  return _aligned_malloc(size, align);
}

void clSVMFree(cl_context, void *address) { _aligned_free(address); }

cl_int clEnqueueSVMMemcpy(cl_command_queue, cl_bool, void *to, const void *from, size_t size,
                          cl_uint, const cl_event *, cl_event *event) {
  std::memcpy(to, from, size);
  return only(event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t *,
                              const size_t *global, const size_t *, cl_uint, const cl_event *,
                              cl_event *event) {
  std::printf("launched %u work-items\n", unsigned(global[0]));
  return only(event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, const cl_event *, cl_event *event) {
  return only(event);
}

cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *,
                      void (*)(cl_program, void *), void *) {
  return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void *) { return CL_SUCCESS; }
cl_int clSetKernelExecInfo(cl_kernel, cl_uint, size_t, const void *) { return CL_SUCCESS; }
cl_int clFlush(cl_command_queue) { return CL_SUCCESS; }
cl_int clWaitForEvents(cl_uint, const cl_event *) { return CL_SUCCESS; }
