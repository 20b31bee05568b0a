// sycl::backend.
#pragma once

#include <ostream>
#include <type_traits>

#include <sycl/khr/split_headers/version.hpp>

namespace sycl {
inline namespace _V1 {

enum class backend {
  ext_falx_cpu = 0,
  ext_falx_cuda = 1,
  opencl = 2,
  ext_falx_offload = 3,
  ext_falx_vulkan = 4,
  // The names that programs written for DPC++ compare with.
  ext_oneapi_native_cpu = ext_falx_cpu,
  ext_oneapi_cuda = ext_falx_cuda,
  ext_oneapi_offload = ext_falx_offload,
  // No device has one of these.
  ext_oneapi_level_zero = 64,
  ext_oneapi_hip = 65,
};

template <backend Backend>
struct is_backend_active : std::bool_constant<(Backend <= backend::ext_falx_vulkan)> {};

inline std::ostream &operator<<(std::ostream &out, backend value) {
  switch (value) {
  case backend::ext_falx_cpu:
    return out << "cpu";
  case backend::ext_falx_cuda:
    return out << "cuda";
  case backend::opencl:
    return out << "opencl";
  case backend::ext_falx_offload:
    return out << "offload";
  case backend::ext_falx_vulkan:
    return out << "vulkan";
  case backend::ext_oneapi_level_zero:
    return out << "level_zero";
  case backend::ext_oneapi_hip:
    return out << "hip";
  }
  return out << "unknown";
}

} // namespace _V1
} // namespace sycl
