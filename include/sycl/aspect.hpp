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
  ext_oneapi_graph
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
