// joint_matrix and its operations. The kernel compiler decides which work-item has which element.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <sycl/bit_cast.hpp>
#include <sycl/detail/builtins.hpp>
#include <sycl/ext/oneapi/bfloat16.hpp>
#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/sub_group.hpp>

// The template parameters of any matrix, and its type.
#define FALX_MATRIX_PARAMETERS                                                                     \
  class Group, class T, use Use, std::size_t Rows, std::size_t Cols, layout Layout
#define FALX_MATRIX joint_matrix<Group, T, Use, Rows, Cols, Layout>
#define FALX_POINTER_PARAMETERS class U, access::address_space Space, access::decorated Decorated
#define FALX_POINTER multi_ptr<U, Space, Decorated>

namespace sycl {
inline namespace _V1 {

namespace ext::oneapi::experimental::matrix {
enum class use { a, b, accumulator };
enum class layout { row_major, col_major, dynamic, ext_intel_packed };
namespace precision {
class tf32;
}
} // namespace ext::oneapi::experimental::matrix

namespace detail::matrices {

using builtin::matrix_element;
using ext::oneapi::bfloat16;
using ext::oneapi::experimental::matrix::layout, ext::oneapi::experimental::matrix::use;
using ext::oneapi::experimental::matrix::precision::tf32;

inline constexpr std::size_t longest_side = 64;

template <class T, class... Others>
inline constexpr bool is_any = (std::is_same_v<T, Others> || ...);
template <class T> inline constexpr bool is_byte = is_any<T, char, std::int8_t, std::uint8_t>;
template <class T> using stored = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

// Whether `Sum` can hold the products of the factors `A` and `B`.
template <class A, class B, class Sum>
inline constexpr bool can_sum =
    is_byte<A> ? is_byte<B> && is_any<Sum, std::int32_t>
               : is_any<A, B> &&
                     (is_any<A, half, bfloat16, tf32> ? is_any<Sum, float, A>
                                                      : is_any<A, double> && is_any<Sum, double>);

template <class T> constexpr matrix_element element_of() {
  static_assert(is_byte<T> || is_any<T, half, bfloat16, tf32, float, double, std::int32_t>,
                "a joint_matrix cannot hold this type; docs/extensions.md lists those that it can");
  if (is_byte<T>) return std::is_signed_v<stored<T>> ? matrix_element::i8 : matrix_element::u8;
  if (is_any<T, half>) return matrix_element::f16;
  if (is_any<T, bfloat16>) return matrix_element::bf16;
  if (is_any<T, double>) return matrix_element::f64;
  return is_any<T, std::int32_t> ? matrix_element::i32 : matrix_element::f32;
}

// The indices of the work-item's own elements, with padding.
template <std::uint32_t Kind, class Visit> void each_index(Visit &&visit) {
  const std::uint32_t length = builtin::__falx_matrix_length(Kind);
  for (std::uint32_t index = 0; index < length; ++index) visit(index);
}

template <class T, use Use, std::size_t Rows, std::size_t Cols> struct fragment {
  static_assert(Rows - 1 < longest_side && Cols - 1 < longest_side,
                "a joint_matrix has from 1 to 64 rows and columns");
  using element = stored<T>;
  static constexpr std::uint32_t kind =
      builtin::matrix_kind(Rows, Cols, element_of<T>(), static_cast<std::uint32_t>(Use));

  template <class U> void load(const U *from, std::size_t stride, layout order) {
    static_assert(std::is_same_v<U, element>, "the pointer must be to the matrix's own elements");
    builtin::__falx_matrix_load(kind, storage, from, stride, static_cast<std::uint32_t>(order));
  }
  template <class U> void store(U *to, std::size_t stride, layout order) const {
    static_assert(std::is_same_v<U, element>, "the pointer must be to the matrix's own elements");
    builtin::__falx_matrix_store(kind, storage, to, stride, static_cast<std::uint32_t>(order));
  }

  element &at(std::uint32_t index) {
    return *static_cast<element *>(builtin::__falx_matrix_element(kind, storage, index));
  }

  // Calls `use_it` with one of the work-item's own elements, unless that is padding.
  template <class Function> void with(std::uint32_t index, Function &&use_it) {
    if (element &own = at(index); builtin::__falx_matrix_holds(kind, index)) use_it(own);
  }

  // The element that lies where `index` does in a matrix of the kind `Other`.
  template <std::uint32_t Other> element fetch(std::uint32_t index) const {
    element value;
    builtin::__falx_matrix_fetch(kind, storage, Other, index, &value);
    return value;
  }

  alignas(16) unsigned char storage[(Rows + 15) / 16 * 16 * Cols * sizeof(element)];
};

} // namespace detail::matrices

namespace ext::oneapi::experimental::matrix {

template <class Group, class T, use Use, std::size_t Rows, std::size_t Cols,
          layout Layout = layout::dynamic>
struct joint_matrix {
  static_assert(std::is_same_v<std::remove_cv_t<Group>, sycl::sub_group>,
                "the group of a joint_matrix must be sycl::sub_group");
  static_assert((Use == use::accumulator) == (Layout == layout::dynamic),
                "a factor needs a layout in its type, and an accumulator must have none");

  joint_matrix() {
    if (!sycl::detail::builtin::__falx_matrix_fits())
      sycl::detail::builtin::__falx_fail("a kernel with a joint_matrix that is compiled ahead of "
                                         "time needs work-groups of whole sub-groups");
  }
  joint_matrix(const joint_matrix &) = delete;
  joint_matrix &operator=(const joint_matrix &) = delete;

  sycl::detail::matrices::fragment<T, Use, Rows, Cols> falx_own;
};

template <FALX_MATRIX_PARAMETERS, FALX_POINTER_PARAMETERS,
          std::enable_if_t<Layout == layout::dynamic, int> = 0>
void joint_matrix_load(Group, FALX_MATRIX &to, FALX_POINTER from, std::size_t stride,
                       layout order) {
  to.falx_own.load(from.get(), stride, order);
}

template <FALX_MATRIX_PARAMETERS, FALX_POINTER_PARAMETERS,
          std::enable_if_t<Layout != layout::dynamic, int> = 0>
void joint_matrix_load(Group, FALX_MATRIX &to, FALX_POINTER from, std::size_t stride) {
  to.falx_own.load(from.get(), stride, Layout);
}

template <FALX_MATRIX_PARAMETERS, FALX_POINTER_PARAMETERS,
          std::enable_if_t<Layout == layout::dynamic, int> = 0>
void joint_matrix_store(Group, const FALX_MATRIX &from, FALX_POINTER to, std::size_t stride,
                        layout order) {
  from.falx_own.store(to.get(), stride, order);
}

template <class Group, class Ta, class Tb, class Tc, class Td, std::size_t M, std::size_t K,
          std::size_t N, layout LayoutA, layout LayoutB>
void joint_matrix_mad(Group, joint_matrix<Group, Td, use::accumulator, M, N> &d,
                      const joint_matrix<Group, Ta, use::a, M, K, LayoutA> &a,
                      const joint_matrix<Group, Tb, use::b, K, N, LayoutB> &b,
                      const joint_matrix<Group, Tc, use::accumulator, M, N> &c) {
  using sycl::detail::matrices::can_sum;
  static_assert(can_sum<Ta, Tb, Tc> && can_sum<Ta, Tb, Td>,
                "joint_matrix_mad cannot combine these types; docs/extensions.md lists those that "
                "it can");
  sycl::detail::builtin::__falx_matrix_multiply(
      d.falx_own.kind, d.falx_own.storage, a.falx_own.kind, a.falx_own.storage, b.falx_own.kind,
      b.falx_own.storage, c.falx_own.kind, c.falx_own.storage);
}

template <FALX_MATRIX_PARAMETERS, class Function>
void joint_matrix_apply(Group, FALX_MATRIX &matrix, Function &&function) {
  sycl::detail::matrices::each_index<decltype(matrix.falx_own)::kind>(
      [&](std::uint32_t index) { matrix.falx_own.with(index, function); });
}

// DPC++ has this form too, which takes an element of each of two matrices.
template <FALX_MATRIX_PARAMETERS, class Other, class Function>
void joint_matrix_apply(Group, FALX_MATRIX &first,
                        joint_matrix<Group, Other, Use, Rows, Cols, Layout> &second,
                        Function &&function) {
  using namespace sycl::detail::matrices;
  static_assert(Use == use::accumulator || sizeof(stored<T>) == sizeof(stored<Other>),
                "two factors must have elements of the same size; use joint_matrix_copy first");
  each_index<decltype(first.falx_own)::kind>([&](std::uint32_t index) {
    auto &y = second.falx_own.at(index);
    first.falx_own.with(index, [&](auto &x) { function(x, y); });
  });
}

template <FALX_MATRIX_PARAMETERS, class Value>
void joint_matrix_fill(Group group, FALX_MATRIX &matrix, const Value &value) {
  using element = sycl::detail::matrices::stored<T>;
  joint_matrix_apply(group, matrix, [&](element &own) { own = static_cast<element>(value); });
}

template <FALX_MATRIX_PARAMETERS, class To, use ToUse, layout ToLayout>
void joint_matrix_copy(Group, const FALX_MATRIX &from,
                       joint_matrix<Group, To, ToUse, Rows, Cols, ToLayout> &to) {
  using target = decltype(to.falx_own);
  using element = typename target::element;
  sycl::detail::matrices::each_index<target::kind>([&](std::uint32_t index) {
    const auto value = from.falx_own.template fetch<target::kind>(index);
    to.falx_own.with(index, [&](element &own) { own = static_cast<element>(value); });
  });
}

// It is a hint, which falx does not take.
template <std::size_t Rows, std::size_t Cols, class Group, class T,
          class Properties = empty_properties_t>
void joint_matrix_prefetch(Group, T *, std::size_t, layout, Properties = {}) {}

inline float round_to_tf32(float value) {
  const auto bits = sycl::bit_cast<std::uint32_t>(value);
  // A NaN must keep a bit of its fraction.
  const std::uint32_t rounded =
      (bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : bits + 0xfff + (bits >> 13 & 1);
  return sycl::bit_cast<float>(rounded & 0xffffe000);
}

} // namespace ext::oneapi::experimental::matrix

// The parts of sycl_ext_intel_matrix that need nothing of Intel's hardware.
namespace ext::intel::experimental::matrix {

#define FALX_ONEAPI(name) oneapi::experimental::matrix::name
#define FALX_INTEL_PARAMETERS                                                                      \
  class Group, class T, FALX_ONEAPI(use) Use, std::size_t Rows, std::size_t Cols,                  \
      FALX_ONEAPI(layout) Layout

template <FALX_INTEL_PARAMETERS, FALX_POINTER_PARAMETERS>
void joint_matrix_store(Group, const FALX_ONEAPI(FALX_MATRIX) & from, FALX_POINTER to,
                        std::size_t stride) {
  static_assert(Use != FALX_ONEAPI(use)::accumulator, "storing an accumulator needs a layout");
  from.falx_own.store(to.get(), stride, Layout);
}

template <FALX_INTEL_PARAMETERS, class Function,
          std::enable_if_t<std::is_invocable_v<Function &, sycl::detail::matrices::stored<T> &,
                                               std::size_t, std::size_t>,
                           int> = 0>
void joint_matrix_apply(Group, FALX_ONEAPI(FALX_MATRIX) & matrix, Function &&function) {
  using own = decltype(matrix.falx_own);
  sycl::detail::matrices::each_index<own::kind>([&](std::uint32_t index) {
    const std::size_t row = sycl::detail::builtin::__falx_matrix_place(own::kind, index, 1);
    const std::size_t column = sycl::detail::builtin::__falx_matrix_place(own::kind, index, 0);
    matrix.falx_own.with(index, [&](auto &element) { function(element, row, column); });
  });
}

#undef FALX_INTEL_PARAMETERS
#undef FALX_ONEAPI

} // namespace ext::intel::experimental::matrix

} // namespace _V1
} // namespace sycl

#undef FALX_POINTER
#undef FALX_POINTER_PARAMETERS
#undef FALX_MATRIX
#undef FALX_MATRIX_PARAMETERS
