// sycl::aspect and its traits.
#pragma once

#include <cstdint>
#include <type_traits>

namespace sycl {
inline namespace _V1 {

enum class aspect {
#define __SYCL_ASPECT(name, number) name = number,
#include <sycl/info/aspects.def>
#undef __SYCL_ASPECT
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
