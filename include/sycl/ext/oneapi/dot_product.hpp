// sycl_ext_oneapi_dot_accumulate: the dot product of four bytes, plus a number.
#pragma once

#include <cstdint>

#include <sycl/vec.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

template <class A, class B, std::enable_if_t<sizeof(A) == 1 && sizeof(B) == 1, int> = 0>
std::int32_t dot_acc(vec<A, 4> a, vec<B, 4> b, std::int32_t c) {
  // The sum wraps, as the instruction's does.
  return static_cast<std::int32_t>(
      static_cast<std::uint32_t>(c) +
      static_cast<std::uint32_t>(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]));
}

// The bytes of a word are signed if the word is.
template <class A, class B,
          std::enable_if_t<std::is_integral_v<A> && std::is_integral_v<B>, int> = 0>
std::int32_t dot_acc(A a, B b, std::int32_t c) {
  const auto bytes = [](auto word) {
    static_assert(sizeof +word == 4, "dot_acc takes words of 32 bits");
    using byte = std::conditional_t<std::is_signed_v<decltype(+word)>, std::int8_t, std::uint8_t>;
    return vec<byte, 4>(word, word >> 8, word >> 16, word >> 24);
  };
  return oneapi::dot_acc(bytes(a), bytes(b), c);
}

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
