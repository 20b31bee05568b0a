// The header and the namespace of SYCL 1.2.1.
#pragma once

#include <sycl/sycl.hpp>

// An alias of the same namespace, so that `sycl::` stays unambiguous after `using namespace cl`.
namespace cl {
namespace sycl = ::sycl;
}
