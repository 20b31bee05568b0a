// sycl::bundle_state and sycl::device_image. Each kernel is an image of its own.
#pragma once

#include <sycl/kernel_id.hpp>

namespace sycl {
inline namespace _V1 {

enum class bundle_state { input, object, executable };

template <bundle_state State> class kernel_bundle;

template <bundle_state State> class device_image {
public:
  device_image() = delete;

  bool has_kernel(const kernel_id &wanted) const noexcept {
    return handle_ == detail::handles::of(wanted);
  }
  bool has_kernel(const kernel_id &wanted, const device &where) const noexcept {
    return has_kernel(wanted) && falx_kernel_id_is_compatible(handle_, detail::handles::of(where));
  }

  FALX_COMPARE_BY_HANDLE(device_image);

private:
  device_image(detail::handles, const falx_kernel_id *handle) : handle_(handle) {}

  const falx_kernel_id *handle_;
};

} // namespace _V1
} // namespace sycl

template <sycl::bundle_state State>
struct std::hash<sycl::device_image<State>>
    : sycl::detail::hash_by_handle<sycl::device_image<State>> {};
