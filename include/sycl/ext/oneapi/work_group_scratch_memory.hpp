// sycl_ext_oneapi_work_group_scratch_memory: local memory whose size a launch gives.
#pragma once

#include <sycl/detail/work_item.hpp>
#include <sycl/ext/oneapi/properties.hpp>

#define SYCL_EXT_ONEAPI_WORK_GROUP_SCRATCH_MEMORY 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

struct work_group_scratch_size : sycl::detail::runtime_property<work_group_scratch_size> {
  constexpr work_group_scratch_size(std::size_t bytes) : size(bytes) {}

  friend constexpr bool operator==(work_group_scratch_size lhs, work_group_scratch_size rhs) {
    return lhs.value == rhs.value;
  }
  friend constexpr bool operator!=(work_group_scratch_size lhs, work_group_scratch_size rhs) {
    return lhs.value != rhs.value;
  }

  std::size_t size; // DPC++'s name
  std::size_t value = size;
};
using work_group_scratch_size_key = work_group_scratch_size;

inline void *get_work_group_scratch_memory() {
  using namespace sycl::detail::builtin;
  if (!sycl::detail::is_noted<slot::group_scratch>())
    __falx_fail("get_work_group_scratch_memory needs a launch with work_group_scratch_size");
  return static_cast<char *>(__falx_local_memory()) + __falx_recall(slot::group_scratch, 0);
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
