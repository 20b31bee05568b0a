// sycl_ext_oneapi_native_math. As in `sycl::native`, these are the precise functions.
#pragma once

#include <sycl/builtin_functions.hpp>

#define SYCL_EXT_ONEAPI_NATIVE_MATH 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental::native {

using sycl::exp2;
using sycl::tanh;

} // namespace ext::oneapi::experimental::native
} // namespace _V1
} // namespace sycl
