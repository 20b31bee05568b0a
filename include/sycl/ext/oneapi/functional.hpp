// The names that DPC++ had in `ext::oneapi` for what SYCL 2020 has since adopted.
#pragma once

#include <sycl/atomic_ref.hpp>
#include <sycl/functional.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

using sycl::atomic_fence;
using sycl::atomic_ref;
using sycl::bit_and;
using sycl::bit_or;
using sycl::bit_xor;
using sycl::has_known_identity;
using sycl::has_known_identity_v;
using sycl::known_identity;
using sycl::known_identity_v;
using sycl::maximum;
using sycl::memory_order;
using sycl::memory_scope;
using sycl::minimum;
using sycl::multiplies;
using sycl::plus;
using sycl::sub_group;

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
