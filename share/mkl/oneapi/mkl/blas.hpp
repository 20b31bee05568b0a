// oneMath's BLAS, with what oneMKL adds: column-major calls need no namespace, those of level 3
// take a compute mode, and there are more types.
#pragma once

#include <oneapi/mkl/blas_solve.hpp>
#include <oneapi/mkl/blas_widened.hpp>
#include <oneapi/mkl/types.hpp>

#include <oneapi/math/blas.hpp>

#include <tuple>

namespace oneapi::mkl::blas {

// A mode allows less precision and never demands it, so each call is made without its mode.
enum class compute_mode : std::uint64_t {
  unset = 0,
  float_to_bf16 = 1 << 0,
  float_to_bf16x2 = 1 << 1,
  float_to_bf16x3 = 1 << 2,
  float_to_tf32 = 1 << 3,
  complex_3m = 1 << 4,
  any = (1 << 5) - 1,
  standard = 1 << 5,
  prefer_alternate = 1 << 6,
  force_alternate = 1 << 7,
};

constexpr compute_mode operator|(compute_mode lhs, compute_mode rhs) {
  return compute_mode(std::uint64_t(lhs) | std::uint64_t(rhs));
}
constexpr compute_mode &operator|=(compute_mode &lhs, compute_mode rhs) { return lhs = lhs | rhs; }

namespace falx_detail {
template <class T> inline constexpr bool is_mode = std::is_same_v<std::decay_t<T>, compute_mode>;

template <class T> auto unless_mode(T &&argument) {
  if constexpr (is_mode<T>)
    return std::tuple<>();
  else
    return std::forward_as_tuple(static_cast<T &&>(argument));
}
} // namespace falx_detail

#define FALX_TAKE_MODE(layout, name)                                                               \
  template <class... Args, std::enable_if_t<(falx_detail::is_mode<Args> || ...), int> = 0>         \
  auto name(Args &&...arguments) {                                                                 \
    return std::apply([](auto &&...rest) { return layout::name(rest...); },                        \
                      std::tuple_cat(falx_detail::unless_mode(arguments)...));                     \
  }
#define FALX_WITH_MODE(layout, name)                                                               \
  using math::blas::layout::name;                                                                  \
  FALX_TAKE_MODE(layout, name)
#define FALX_LAYOUT(layout)                                                                        \
  namespace layout {                                                                               \
  using namespace math::blas::layout;                                                              \
  FALX_WITH_MODE(layout, gemm)                                                                     \
  FALX_WITH_MODE(layout, gemm_batch)                                                               \
  FALX_WITH_MODE(layout, gemm_bias)                                                                \
  FALX_WITH_MODE(layout, gemmt)                                                                    \
  FALX_WITH_MODE(layout, hemm)                                                                     \
  FALX_WITH_MODE(layout, her2k)                                                                    \
  FALX_WITH_MODE(layout, herk)                                                                     \
  FALX_WITH_MODE(layout, symm)                                                                     \
  FALX_WITH_MODE(layout, syr2k)                                                                    \
  FALX_WITH_MODE(layout, syrk)                                                                     \
  FALX_WITH_MODE(layout, syrk_batch)                                                               \
  FALX_WITH_MODE(layout, trmm)                                                                     \
  FALX_WITH_MODE(layout, trsm)                                                                     \
  FALX_TAKE_MODE(layout, trsm_batch)                                                               \
  }
FALX_LAYOUT(column_major)
FALX_LAYOUT(row_major)
#undef FALX_LAYOUT
#undef FALX_WITH_MODE
#undef FALX_TAKE_MODE

using namespace column_major;

} // namespace oneapi::mkl::blas
