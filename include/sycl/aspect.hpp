// sycl::aspect and its traits.
#pragma once

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace _V1 {

enum class aspect {
  cpu,
  gpu,
  accelerator,
  custom,
  emulated,
  host_debuggable,
  fp16,
  fp64,
  atomic64,
  image,
  online_compiler,
  online_linker,
  queue_profiling,
  usm_device_allocations,
  usm_host_allocations,
  usm_atomic_host_allocations,
  usm_shared_allocations,
  usm_atomic_shared_allocations,
  usm_system_allocations,
  ext_oneapi_limited_graph,
  ext_oneapi_graph,
  ext_intel_free_memory,
  ext_intel_device_info_uuid,
  ext_intel_pci_address,
  ext_intel_memory_clock_rate,
  ext_intel_memory_bus_width,
  ext_oneapi_fragment,
  ext_oneapi_chunk,
  ext_oneapi_ballot_group,
  ext_oneapi_fixed_size_group,
  ext_oneapi_opportunistic_group,
  ext_oneapi_tangle_group,
  ext_oneapi_tangle = 56,
  ext_oneapi_clock_sub_group,
  ext_oneapi_clock_work_group,
  ext_oneapi_clock_device,
  // Programs ask for these before they use an extension. No device has one.
  ext_intel_device_id = 32,
  ext_intel_max_mem_bandwidth,
  ext_intel_gpu_eu_count,
  ext_intel_gpu_eu_simd_width,
  ext_intel_gpu_slices,
  ext_intel_gpu_subslices_per_slice,
  ext_intel_gpu_eu_count_per_subslice,
  ext_intel_gpu_hw_threads_per_eu,
  ext_intel_esimd,
  ext_intel_matrix,
  ext_intel_legacy_image,
  ext_oneapi_async_memory_alloc,
  ext_oneapi_bindless_images,
  ext_oneapi_queue_profiling_tag,
  ext_oneapi_virtual_mem,
};

// Kernels are lowered for whichever device is found at run time, so nothing is known earlier.
template <aspect Aspect> struct any_device_has : std::true_type {};
template <aspect Aspect> struct all_devices_have : std::false_type {};
template <aspect Aspect> inline constexpr bool any_device_has_v = any_device_has<Aspect>::value;
template <aspect Aspect> inline constexpr bool all_devices_have_v = all_devices_have<Aspect>::value;

namespace detail {
constexpr std::uint64_t aspect_bit(aspect value) {
  return std::uint64_t(1) << static_cast<unsigned>(value) % 64;
}
} // namespace detail

} // namespace _V1
} // namespace sycl
