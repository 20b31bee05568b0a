// sycl_ext_oneapi_clock: a counter that kernels can read.
#pragma once

#include <sycl/detail/builtins.hpp>

#define SYCL_EXT_ONEAPI_CLOCK 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

// The numbers are those of `builtin::scope`.
enum class clock_scope : int { sub_group = 1, work_group, device };

template <clock_scope Scope = clock_scope::sub_group> std::uint64_t clock() {
  return sycl::detail::builtin::__falx_clock(static_cast<sycl::detail::builtin::scope>(Scope));
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
