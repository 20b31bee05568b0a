// The two names of DPC++'s inner layer that libraries for CUDA use, oneMath among them.
#pragma once

#include <sycl/sycl.hpp>

using ur_context_handle_t = struct ur_context_handle_t_ *;

namespace sycl {
inline namespace _V1 {
namespace detail::pi {

// A deleter is to run just before the native context is destroyed. falx keeps a GPU's context until
// the process ends, so that time never comes.
inline void contextSetExtendedDeleter(const context &, void (*)(void *), void *) {}

} // namespace detail::pi
} // namespace _V1
} // namespace sycl
