// Builds a `vec` or an `marray` out of scalars and smaller ones of its kind.
#pragma once

#include <sycl/detail/element_traits.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T, class Element>
inline constexpr bool is_other_number =
    std::is_arithmetic_v<T> && !std::is_same_v<T, Element> && std::is_convertible_v<T, Element>;

template <class Whole, class Part, class Vector = vector_of<Part>>
inline constexpr bool is_vector_part = elements<Vector>::kind == elements<Whole>::kind &&
                                       std::is_same_v<element_t<Vector>, element_t<Whole>>;

template <class Whole, class Part>
inline constexpr int part_size = is_vector_part<Whole, Part> ? elements<vector_of<Part>>::count : 1;

template <class Whole, class... Parts> constexpr bool concatenates_to() {
  const bool fits[] = {
      (is_vector_part<Whole, Parts> || std::is_convertible_v<const Parts &, element_t<Whole>>)...};
  const int sizes[] = {part_size<Whole, Parts>...};
  int total = 0;
  for (std::size_t i = 0; i < sizeof...(Parts); ++i) {
    if (!fits[i]) return false;
    total += sizes[i];
  }
  return total == elements<Whole>::count;
}

template <class Whole, class T, class Part> constexpr T *append(T *out, const Part &part) {
  if constexpr (is_vector_part<Whole, Part>)
    for (int i = 0; i < part_size<Whole, Part>; ++i) out[i] = part[i];
  else
    *out = static_cast<T>(part);
  return out + part_size<Whole, Part>;
}

template <class Whole, class T, class... Parts>
constexpr void concatenate(T *out, const Parts &...parts) {
  // A list, because compilers limit the length of a fold.
  [[maybe_unused]] const T *ends[] = {(out = detail::append<Whole>(out, parts))...};
}

} // namespace detail
} // namespace _V1
} // namespace sycl
