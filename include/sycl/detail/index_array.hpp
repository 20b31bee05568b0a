// What `id` and `range` share: one `size_t` for each dimension, and element-wise operators.
#pragma once

#include <cstddef>
#include <type_traits>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The way in to private constructors and members, for the rest of the implementation.
struct work_item_access;

// Integers, and the enumerations that convert to them.
template <class T>
using if_index = std::enable_if_t<
    std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, std::size_t>), int>;

// The bases of public classes live apart. Otherwise argument-dependent lookup would search all of
// `detail`, and clash with a program's own `linearize` or `shuffle`.
namespace bases {

template <class Derived, int Dimensions> class index_array {
  static_assert(Dimensions >= 1 && Dimensions <= 3, "an index space has 1, 2 or 3 dimensions");

public:
  static constexpr int dimensions = Dimensions;

  constexpr std::size_t get(int dimension) const noexcept { return values_[dimension]; }
  constexpr std::size_t &operator[](int dimension) noexcept { return values_[dimension]; }
  constexpr std::size_t operator[](int dimension) const noexcept { return values_[dimension]; }

  friend constexpr bool operator==(const Derived &lhs, const Derived &rhs) noexcept {
    bool equal = true;
    for (int d = 0; d < Dimensions; ++d) equal &= lhs.values_[d] == rhs.values_[d];
    return equal;
  }
  friend constexpr bool operator!=(const Derived &lhs, const Derived &rhs) noexcept {
    return !(lhs == rhs);
  }

#define FALX_BINARY(op)                                                                            \
  friend constexpr Derived operator op(const Derived &lhs, const Derived &rhs) noexcept {          \
    Derived result;                                                                                \
    for (int d = 0; d < Dimensions; ++d) result.values_[d] = lhs.values_[d] op rhs.values_[d];     \
    return result;                                                                                 \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived operator op(const Derived &lhs, const T &rhs) noexcept {                \
    return lhs op filled(rhs);                                                                     \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived operator op(const T &lhs, const Derived &rhs) noexcept {                \
    return filled(lhs) op rhs;                                                                     \
  }
#define FALX_ASSIGNING(op)                                                                         \
  FALX_BINARY(op)                                                                                  \
  friend constexpr Derived &operator op## = (Derived & lhs, const Derived &rhs) noexcept {         \
    return lhs = lhs op rhs;                                                                       \
  }                                                                                                \
  template <class T, if_index<T> = 0>                                                              \
  friend constexpr Derived &operator op## = (Derived & lhs, const T &rhs) noexcept {               \
    return lhs = lhs op rhs;                                                                       \
  }
  // clang-format off
  FALX_ASSIGNING(+) FALX_ASSIGNING(-) FALX_ASSIGNING(*) FALX_ASSIGNING(/) FALX_ASSIGNING(%)
  FALX_ASSIGNING(<<) FALX_ASSIGNING(>>) FALX_ASSIGNING(&) FALX_ASSIGNING(|) FALX_ASSIGNING(^)
  FALX_BINARY(&&) FALX_BINARY(||) FALX_BINARY(<) FALX_BINARY(>) FALX_BINARY(<=) FALX_BINARY(>=)
#undef FALX_ASSIGNING
#undef FALX_BINARY

  friend constexpr Derived operator+(const Derived &rhs) noexcept { return rhs; }
  // clang-format on
  friend constexpr Derived operator-(const Derived &rhs) noexcept { return Derived() - rhs; }
  friend constexpr Derived &operator++(Derived &rhs) noexcept { return rhs += 1; }
  friend constexpr Derived &operator--(Derived &rhs) noexcept { return rhs -= 1; }
  friend constexpr Derived operator++(Derived &lhs, int) noexcept { return ++lhs - 1; }
  friend constexpr Derived operator--(Derived &lhs, int) noexcept { return --lhs + 1; }

protected:
  constexpr index_array() noexcept = default;
  template <class... Sizes>
  constexpr explicit index_array(std::size_t first, Sizes... rest) noexcept
      : values_{first, rest...} {}

private:
  template <class T> static constexpr Derived filled(T value) noexcept {
    Derived result;
    for (int d = 0; d < Dimensions; ++d) result.values_[d] = static_cast<std::size_t>(value);
    return result;
  }

  std::size_t values_[Dimensions] = {};
};

} // namespace bases
} // namespace detail
} // namespace _V1
} // namespace sycl
