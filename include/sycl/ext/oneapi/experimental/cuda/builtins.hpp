// sycl_ext_oneapi_cuda_tex_cache_read: a load from memory that the kernel does not write.
#pragma once

#define SYCL_EXT_ONEAPI_CUDA_TEX_CACHE_READ 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental::cuda {

template <class T> T ldg(const T *address) { return *address; }

} // namespace ext::oneapi::experimental::cuda
} // namespace _V1
} // namespace sycl
