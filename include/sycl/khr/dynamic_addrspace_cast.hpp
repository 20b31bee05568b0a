// sycl_khr_dynamic_addrspace_cast.
#pragma once

#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {
namespace khr {

template <access::address_space Space, class ElementType>
multi_ptr<ElementType, Space, access::decorated::no> dynamic_addrspace_cast(ElementType *address) {
  return address_space_cast<Space, access::decorated::no>(address);
}

template <access::address_space Space, class ElementType, access::decorated DecorateAddress>
multi_ptr<ElementType, Space, DecorateAddress>
dynamic_addrspace_cast(multi_ptr<ElementType, addrspace_generic, DecorateAddress> address) {
  return address_space_cast<Space, DecorateAddress>(address.get());
}

} // namespace khr
} // namespace _V1
} // namespace sycl
