// OpenCL's own header, with the functions of the OpenCL back end's specification that need it.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include <sycl/sycl.hpp>

namespace sycl {
inline namespace _V1 {
namespace opencl {

#define FALX_HAS_EXTENSION(Class)                                                                  \
  inline bool has_extension(const Class &object, const std::string &extension) {                   \
    if (object.get_backend() != backend::opencl)                                                   \
      detail::fail(errc::backend_mismatch, "the " #Class " is not one of OpenCL's");               \
    return object.has_extension(extension);                                                        \
  }
FALX_HAS_EXTENSION(platform)
FALX_HAS_EXTENSION(device)
#undef FALX_HAS_EXTENSION

template <bundle_state State>
kernel_bundle<State> create_bundle(const context &owner, const std::vector<device> &devices,
                                   const std::vector<cl_program> &programs) {
  return detail::adopt_bundle<State>(backend::opencl, owner, devices, programs);
}

inline kernel_bundle<bundle_state::executable>
create_bundle(const context &owner, const std::vector<device> &devices,
              const std::vector<cl_kernel> &kernels) {
  return detail::adopt_bundle<bundle_state::executable>(backend::opencl, owner, devices, kernels);
}

#define FALX_REFERENCE_COUNT(Type, Query, KIND)                                                    \
  if constexpr (std::is_same_v<Object, Type>)                                                      \
  status = clGet##Query##Info(object, CL_##KIND##_REFERENCE_COUNT, sizeof count, &count, nullptr)

template <class Object>::cl_uint get_reference_count(Object object) {
  ::cl_uint count = 0;
  ::cl_int status = CL_INVALID_VALUE;
  FALX_REFERENCE_COUNT(cl_device_id, Device, DEVICE);
  FALX_REFERENCE_COUNT(cl_context, Context, CONTEXT);
  FALX_REFERENCE_COUNT(cl_command_queue, CommandQueue, QUEUE);
  FALX_REFERENCE_COUNT(cl_event, Event, EVENT);
  FALX_REFERENCE_COUNT(cl_mem, MemObject, MEM);
  FALX_REFERENCE_COUNT(cl_sampler, Sampler, SAMPLER);
  FALX_REFERENCE_COUNT(cl_program, Program, PROGRAM);
  FALX_REFERENCE_COUNT(cl_kernel, Kernel, KERNEL);
  if (status != CL_SUCCESS) detail::fail(errc::invalid, "that is not a counted OpenCL object");
  return count;
}

#undef FALX_REFERENCE_COUNT

// The back end puts a failed call's code into the message.
inline ::cl_int get_error_code(const exception &error) {
  const char label[] = "OpenCL error ";
  const char *found = std::strstr(error.what(), label);
  return found ? std::atoi(found + sizeof label - 1) : CL_SUCCESS;
}

} // namespace opencl
} // namespace _V1
} // namespace sycl
