// The device descriptors of DPC++'s extensions.
#pragma once

#include <array>

#include <sycl/ext/oneapi/experimental/architecture.hpp>
#include <sycl/id.hpp>
#include <sycl/info.hpp>

#define SYCL_EXT_INTEL_DEVICE_INFO 6
#define SYCL_EXT_ONEAPI_MAX_WORK_GROUP_QUERY 1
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

// sycl_ext_oneapi_max_work_group_query.
struct max_global_work_groups {
  using return_type = std::size_t;
  using describes = sycl::device;
  static constexpr const char *key = "max_work_group_range_size";
};
template <int Dimensions> struct max_work_groups {
  using return_type = id<Dimensions>;
  using describes = sycl::device;
  static constexpr const char *key = "max_work_group_range";
};
} // namespace experimental::info::device
} // namespace oneapi

} // namespace ext

// DPC++ keeps these from before SYCL 2020.
namespace info::device {
#define FALX_INFO(name, T, answer)                                                                 \
  struct name {                                                                                    \
    using return_type = T;                                                                         \
    using describes = sycl::device;                                                                \
    template <class Device> static T of([[maybe_unused]] const Device &asked) { return answer; }   \
  };
#define FALX_ASPECT_INFO(name) FALX_INFO(name, bool, asked.has(aspect::name))
FALX_INFO(reference_count, std::uint32_t, 1)
FALX_INFO(image_max_array_size, std::size_t, 0)
FALX_INFO(sub_group_independent_forward_progress, bool, false)
FALX_ASPECT_INFO(atomic64)
FALX_ASPECT_INFO(usm_device_allocations)
FALX_ASPECT_INFO(usm_host_allocations)
FALX_ASPECT_INFO(usm_shared_allocations)
FALX_ASPECT_INFO(usm_system_allocations)
#undef FALX_ASPECT_INFO
#undef FALX_INFO
} // namespace info::device
} // namespace _V1
} // namespace sycl
