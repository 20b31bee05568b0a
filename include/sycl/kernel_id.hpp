// sycl::kernel_id and the functions that find and test one.
#pragma once

#include <vector>

#include <sycl/device.hpp>

namespace sycl {
inline namespace _V1 {

class kernel_id {
public:
  kernel_id() = delete;

  const char *get_name() const noexcept { return falx_kernel_id_name(handle_); }

  FALX_COMPARE_BY_HANDLE(kernel_id);

private:
  kernel_id(detail::handles, const falx_kernel_id *handle) : handle_(handle) {}

  const falx_kernel_id *handle_;
};

template <class KernelName> kernel_id get_kernel_id() {
  using namespace detail::builtin;
  const falx_kernel_id *found = nullptr;
  detail::check(falx_kernel_id_find(__falx_kernel_id(&kernel_name<KernelName>), &found));
  return detail::handles::wrap<kernel_id>(found);
}

inline std::vector<kernel_id> get_kernel_ids() {
  return detail::list<kernel_id, falx_kernel_id>(falx_kernel_ids);
}

inline bool is_compatible(const std::vector<kernel_id> &kernels, const device &target) {
  for (const kernel_id &each : kernels)
    if (!falx_kernel_id_is_compatible(detail::handles::of(each), detail::handles::of(target)))
      return false;
  return true;
}

template <class KernelName> bool is_compatible(const device &target) {
  return is_compatible({get_kernel_id<KernelName>()}, target);
}

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::kernel_id);
