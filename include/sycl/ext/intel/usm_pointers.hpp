// sycl_ext_intel_usm_address_spaces: pointers that say which kind of USM they point to.
#pragma once

#include <sycl/multi_ptr.hpp>

#define SYCL_EXT_INTEL_USM_ADDRESS_SPACES 2

namespace sycl {
inline namespace _V1 {

#define FALX_ALIASES(kind)                                                                         \
  template <class T, access::decorated IsDecorated = access::decorated::legacy>                    \
  using kind##_ptr = multi_ptr<T, addrspace::ext_intel_global_##kind##_space, IsDecorated>;        \
  template <class T> using raw_##kind##_ptr = kind##_ptr<T, access::decorated::no>;                \
  template <class T> using decorated_##kind##_ptr = kind##_ptr<T, access::decorated::yes>;
namespace ext::intel {
FALX_ALIASES(device)
FALX_ALIASES(host)
} // namespace ext::intel
#undef FALX_ALIASES

using ext::intel::device_ptr;
using ext::intel::host_ptr;

} // namespace _V1
} // namespace sycl
