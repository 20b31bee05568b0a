// sycl::backend.
#pragma once

#include <ostream>

namespace sycl {

enum class backend {
  ext_falx_cpu = 0,
  ext_falx_cuda = 1,
  // The names that programs written for DPC++ compare with.
  ext_oneapi_native_cpu = ext_falx_cpu,
  ext_oneapi_cuda = ext_falx_cuda,
  // No device has one of these.
  opencl = 2,
  ext_oneapi_level_zero = 64,
  ext_oneapi_hip = 65,
};

inline std::ostream &operator<<(std::ostream &out, backend value) {
  switch (value) {
  case backend::ext_falx_cpu:
    return out << "cpu";
  case backend::ext_falx_cuda:
    return out << "cuda";
  case backend::opencl:
    return out << "opencl";
  case backend::ext_oneapi_level_zero:
    return out << "level_zero";
  case backend::ext_oneapi_hip:
    return out << "hip";
  }
  return out << "unknown";
}

} // namespace sycl
