// DPC++'s name for `printf` in kernels. With falx, the C library's own works there too.
#pragma once

#include <cstdio>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

template <class... Args> int printf(const char *format, Args... args) {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat-security"
#pragma clang diagnostic ignored "-Wformat-nonliteral"
  return std::printf(format, args...);
#pragma clang diagnostic pop
}

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
