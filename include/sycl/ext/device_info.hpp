// The device descriptors of DPC++'s extensions.
#pragma once

#include <array>

#include <sycl/ext/oneapi/experimental/architecture.hpp>
#include <sycl/info.hpp>

#define SYCL_EXT_INTEL_DEVICE_INFO 6
#define SYCL_EXT_ONEAPI_PEER_ACCESS 1

namespace sycl {
inline namespace _V1 {
namespace ext {

namespace intel::info::device {

// A device that lacks the aspect refuses the query.
#define FALX_INFO(name, aspect_name, ...)                                                          \
  struct name {                                                                                    \
    using return_type = __VA_ARGS__;                                                               \
    using describes = sycl::device;                                                                \
    static constexpr const char *key = #name;                                                      \
    static constexpr aspect needs = aspect::ext_intel_##aspect_name;                               \
    static constexpr const char *refusal = "the device lacks aspect::ext_intel_" #aspect_name;     \
  };
FALX_INFO(device_id, device_id, std::uint32_t)
FALX_INFO(uuid, device_info_uuid, std::array<unsigned char, 16>)
FALX_INFO(pci_address, pci_address, std::string)
FALX_INFO(free_memory, free_memory, std::uint64_t)
FALX_INFO(memory_clock_rate, memory_clock_rate, std::uint32_t)
FALX_INFO(memory_bus_width, memory_bus_width, std::uint32_t)
FALX_INFO(max_mem_bandwidth, max_mem_bandwidth, std::uint64_t)
FALX_INFO(gpu_eu_count, gpu_eu_count, std::uint32_t)
FALX_INFO(gpu_eu_simd_width, gpu_eu_simd_width, std::uint32_t)
FALX_INFO(gpu_slices, gpu_slices, std::uint32_t)
FALX_INFO(gpu_subslices_per_slice, gpu_subslices_per_slice, std::uint32_t)
FALX_INFO(gpu_eu_count_per_subslice, gpu_eu_count_per_subslice, std::uint32_t)
FALX_INFO(gpu_hw_threads_per_eu, gpu_hw_threads_per_eu, std::uint32_t)
#undef FALX_INFO

} // namespace intel::info::device

namespace oneapi {

enum class peer_access { access_supported, atomics_supported };

namespace experimental::info::device {
struct architecture {
  using return_type = experimental::architecture;
  using describes = sycl::device;
  static constexpr const char *key = "architecture";
};
} // namespace experimental::info::device
} // namespace oneapi

} // namespace ext
} // namespace _V1
} // namespace sycl
