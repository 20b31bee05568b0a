// sycl_ext_oneapi_profiling_tag, for queues that profile: no device has its aspect.
#pragma once

#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_PROFILING_TAG 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

template <class Queue = queue> event submit_profiling_tag(const sycl::detail::exactly<Queue> &q) {
  if (!q.template has_property<sycl::property::queue::enable_profiling>())
    sycl::detail::fail(errc::invalid, "a profiling tag needs a queue with enable_profiling");
  return Queue(q).ext_oneapi_submit_barrier();
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
