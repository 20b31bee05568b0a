// A point in an index space.
#pragma once

#include <sycl/range.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions, bool WithOffset> class item;

namespace detail::bases {

// Lets a one-dimensional `id` or `item` stand for a number. The conversion is not a template, so
// that further standard conversions, as to `int` or to a subscript, can follow it.
template <class Derived, int Dimensions> struct converts_to_size {};
template <class Derived> struct converts_to_size<Derived, 1> {
  constexpr operator std::size_t() const noexcept { return static_cast<const Derived &>(*this)[0]; }
};

// A number converts to `id<1>` and back, so a mixed expression is ambiguous unless an operator
// matches it exactly. These are the ones that `index_array` lacks.
template <class Id, int Dimensions> struct mixes_with_numbers {};
template <class Id> struct mixes_with_numbers<Id, 1> {
#define FALX_MIXED(op, constraint, Common)                                                         \
  template <class T, constraint = 0>                                                               \
  friend constexpr auto operator op(const Id &lhs, const T &rhs) noexcept {                        \
    return static_cast<Common>(lhs[0]) op static_cast<Common>(rhs);                                \
  }                                                                                                \
  template <class T, constraint = 0>                                                               \
  friend constexpr auto operator op(const T &lhs, const Id &rhs) noexcept {                        \
    return static_cast<Common>(lhs) op static_cast<Common>(rhs[0]);                                \
  }
#define FALX_REAL(op) FALX_MIXED(op, if_real<T>, T)
  template <class T> using if_real = std::enable_if_t<std::is_floating_point_v<T>, long>;
  // clang-format off
  FALX_MIXED(==, if_index<T>, std::size_t) FALX_MIXED(!=, if_index<T>, std::size_t)
  FALX_REAL(+) FALX_REAL(-) FALX_REAL(*) FALX_REAL(/)
  FALX_REAL(==) FALX_REAL(!=) FALX_REAL(<) FALX_REAL(>) FALX_REAL(<=) FALX_REAL(>=)
  // clang-format on
#undef FALX_REAL
#undef FALX_MIXED
};

} // namespace detail::bases

template <int Dimensions = 1>
class id : public detail::bases::index_array<id<Dimensions>, Dimensions>,
           public detail::bases::converts_to_size<id<Dimensions>, Dimensions>,
           public detail::bases::mixes_with_numbers<id<Dimensions>, Dimensions> {
  using base = detail::bases::index_array<id, Dimensions>;

public:
  constexpr id() noexcept = default;
  template <int D = Dimensions, std::enable_if_t<D == 1, int> = 0>
  constexpr id(std::size_t dim0) noexcept : base(dim0) {}
  template <int D = Dimensions, std::enable_if_t<D == 2, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1) noexcept : base(dim0, dim1) {}
  template <int D = Dimensions, std::enable_if_t<D == 3, int> = 0>
  constexpr id(std::size_t dim0, std::size_t dim1, std::size_t dim2) noexcept
      : base(dim0, dim1, dim2) {}

  constexpr id(const range<Dimensions> &extent) noexcept {
    for (int d = 0; d < Dimensions; ++d) (*this)[d] = extent[d];
  }
  template <bool WithOffset>
  constexpr id(const item<Dimensions, WithOffset> &point) noexcept : id(point.get_id()) {}
};

id(std::size_t) -> id<1>;
id(std::size_t, std::size_t) -> id<2>;
id(std::size_t, std::size_t, std::size_t) -> id<3>;

namespace detail {

// The position of `point` when `extent` is laid out with its last dimension varying fastest.
template <int Dimensions>
constexpr std::size_t linearize(const id<Dimensions> &point,
                                const range<Dimensions> &extent) noexcept {
  std::size_t linear = point[0];
  if constexpr (Dimensions > 1) linear = linear * extent[1] + point[1];
  if constexpr (Dimensions > 2) linear = linear * extent[2] + point[2];
  return linear;
}

} // namespace detail
} // namespace _V1
} // namespace sycl
