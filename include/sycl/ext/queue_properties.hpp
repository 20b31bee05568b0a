// The queue properties of DPC++'s extensions.
#pragma once

#include <sycl/properties.hpp>

#define SYCL_EXT_INTEL_QUEUE_IMMEDIATE_COMMAND_LIST 1
#define SYCL_EXT_ONEAPI_DISCARD_QUEUE_EVENTS 1
#define SYCL_EXT_ONEAPI_QUEUE_PRIORITY 1

namespace sycl {
inline namespace _V1 {
namespace ext {

#define FALX_PROPERTY(name, bit)                                                                   \
  struct name : sycl::detail::property_tag<bit, sycl::detail::property_owner::queue> {}

// Only two have an effect. A queue keeps the bits of `FALX_QUEUE_HINTS` for `has_property`.
namespace oneapi::property::queue {
FALX_PROPERTY(priority_low, FALX_QUEUE_PRIORITY_LOW);
FALX_PROPERTY(priority_high, FALX_QUEUE_PRIORITY_HIGH);
FALX_PROPERTY(priority_normal, 1u << 16);
FALX_PROPERTY(discard_events, 1u << 17);
} // namespace oneapi::property::queue

namespace intel::property::queue {
FALX_PROPERTY(immediate_command_list, 1u << 18);
FALX_PROPERTY(no_immediate_command_list, 1u << 19);
} // namespace intel::property::queue

#undef FALX_PROPERTY

} // namespace ext
} // namespace _V1
} // namespace sycl
