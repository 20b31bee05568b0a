// sycl_ext_oneapi_get_kernel_info, and how many of a kernel's work-groups a device runs at once.
#pragma once

#include <algorithm>

#include <sycl/kernel_bundle.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_GET_KERNEL_INFO 1

namespace sycl {
inline namespace _V1 {

namespace detail {
template <class KernelName>
kernel kernel_named(const context &owner, const std::vector<device> &devices) {
  const kernel_id name = get_kernel_id<KernelName>();
  return get_kernel_bundle<bundle_state::executable>(owner, devices, {name}).get_kernel(name);
}
} // namespace detail

namespace ext::oneapi {

template <class KernelName, class Param>
typename Param::return_type get_kernel_info(const context &owner) {
  return sycl::detail::kernel_named<KernelName>(owner, owner.get_devices())
      .template get_info<Param>();
}
template <class KernelName, class Param>
typename Param::return_type get_kernel_info(const context &owner, const device &where) {
  return sycl::detail::kernel_named<KernelName>(owner, {where}).template get_info<Param>(where);
}
template <class KernelName, class Param>
typename Param::return_type get_kernel_info(const queue &q) {
  return oneapi::get_kernel_info<KernelName, Param>(q.get_context(), q.get_device());
}

namespace experimental::info::kernel_queue_specific {

struct max_num_work_groups {
  using return_type = std::size_t;

  // A lower bound. A GPU's compute unit holds the kernel's largest group, or that cut in parts.
  template <class Kernel, int Dims>
  static std::size_t of(const Kernel &object, const queue &q, const range<Dims> &group,
                        std::size_t local_bytes) {
    using namespace sycl::info;
    const sycl::device where = q.get_device();
    if (group.size() == 0) sycl::detail::fail(errc::invalid, "a work-group cannot be empty");
    const std::size_t parts = std::min<std::size_t>(
        {object.template get_info<kernel_device_specific::work_group_size>(where) / group.size(),
         where.get_info<sycl::info::device::local_mem_size>() /
             std::max<std::size_t>(local_bytes, 1),
         where.is_gpu() ? 16u : 1u});
    return parts * where.get_info<sycl::info::device::max_compute_units>();
  }
  template <class Kernel>
  static std::size_t of(const Kernel &object, const queue &q, std::size_t group,
                        std::size_t local_bytes) {
    return of(object, q, range<1>(group), local_bytes);
  }
};

} // namespace experimental::info::kernel_queue_specific
} // namespace ext::oneapi

} // namespace _V1
} // namespace sycl
