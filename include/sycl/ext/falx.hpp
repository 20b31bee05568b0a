// falx's own extensions.
#pragma once

#include <sycl/detail/builtins.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext::falx {

// True in a kernel and false on the host. Unlike `__SYCL_DEVICE_ONLY__` it costs no second parse. A
// kernel may hold code that no device can run in the branch of an `if` that this rules out.
[[gnu::always_inline]] inline bool is_device() noexcept {
  return sycl::detail::builtin::__falx_is_device();
}

} // namespace ext::falx
} // namespace _V1
} // namespace sycl
