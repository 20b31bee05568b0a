// `min`, `max` and `clamp`, which are among both the integer and the common functions.
#pragma once

#include <sycl/detail/builtin_arguments.hpp>
#include <sycl/detail/scalar_math.hpp>

namespace sycl {
inline namespace _V1 {

FALX_ELEMENTWISE(min, 2, number_type)
FALX_ELEMENTWISE(max, 2, number_type)
FALX_ELEMENTWISE(clamp, 3, number_type)

// The standard's `min`, `max` and `clamp` take any type, so for vectors ours must be the more
// specialised.
#define FALX_OUTRANK_STD(Vector, Size)                                                             \
  template <class T, Size N> Vector<T, N> min(const Vector<T, N> &x, const Vector<T, N> &y) {      \
    return sycl::min<Vector<T, N>, Vector<T, N>>(x, y);                                            \
  }                                                                                                \
  template <class T, Size N> Vector<T, N> max(const Vector<T, N> &x, const Vector<T, N> &y) {      \
    return sycl::max<Vector<T, N>, Vector<T, N>>(x, y);                                            \
  }                                                                                                \
  template <class T, Size N>                                                                       \
  Vector<T, N> clamp(const Vector<T, N> &x, const Vector<T, N> &low, const Vector<T, N> &high) {   \
    return sycl::clamp<Vector<T, N>, Vector<T, N>>(x, low, high);                                  \
  }
FALX_OUTRANK_STD(vec, int)
FALX_OUTRANK_STD(marray, std::size_t)
#undef FALX_OUTRANK_STD

} // namespace _V1
} // namespace sycl
