// Reinterprets the bytes of a value.
#pragma once

#if __cplusplus >= 202002L
#include <bit>

namespace sycl {
inline namespace _V1 {
// The standard's own, so that programs may use both namespaces at once.
using std::bit_cast;
} // namespace _V1
} // namespace sycl

#else
#include <type_traits>

namespace sycl {
inline namespace _V1 {
template <class To, class From>
constexpr std::enable_if_t<sizeof(To) == sizeof(From) && std::is_trivially_copyable_v<To> &&
                               std::is_trivially_copyable_v<From>,
                           To>
bit_cast(const From &from) noexcept {
  return __builtin_bit_cast(To, from);
}
} // namespace _V1
} // namespace sycl
#endif
