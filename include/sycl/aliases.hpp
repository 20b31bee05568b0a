// Short names for scalars, `vec`s and `marray`s, such as `uint`, `float4` and `mhalf8`.
#pragma once

#include <sycl/marray.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace _V1 {

using byte FALX_DEPRECATED("use std::byte") = std::uint8_t;
using schar = signed char;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using longlong = long long;
using ulonglong = unsigned long long;

namespace opencl {
using cl_bool = bool;
}
using opencl::cl_bool;

#define FALX_SIZES(name, Vector, T)                                                                \
  using name##2 = Vector<T, 2>;                                                                    \
  using name##3 = Vector<T, 3>;                                                                    \
  using name##4 = Vector<T, 4>;                                                                    \
  using name##8 = Vector<T, 8>;                                                                    \
  using name##16 = Vector<T, 16>;
#define FALX_ALIASES(name, T)                                                                      \
  FALX_SIZES(name, vec, T)                                                                         \
  FALX_SIZES(m##name, marray, T)                                                                   \
  FALX_SIZES(cl_##name, vec, T)                                                                    \
  namespace opencl {                                                                               \
  using cl_##name = T;                                                                             \
  }                                                                                                \
  using opencl::cl_##name;
FALX_ALIASES(char, std::int8_t)
FALX_ALIASES(uchar, std::uint8_t)
FALX_ALIASES(short, std::int16_t)
FALX_ALIASES(ushort, std::uint16_t)
FALX_ALIASES(int, std::int32_t)
FALX_ALIASES(uint, std::uint32_t)
FALX_ALIASES(long, std::int64_t)
FALX_ALIASES(ulong, std::uint64_t)
FALX_ALIASES(half, half)
FALX_ALIASES(float, float)
FALX_ALIASES(double, double)
FALX_SIZES(mbool, marray, bool)
FALX_SIZES(schar, vec, schar)
FALX_SIZES(longlong, vec, longlong)
FALX_SIZES(ulonglong, vec, ulonglong)
#undef FALX_ALIASES
#undef FALX_SIZES

} // namespace _V1
} // namespace sycl
