// `trsm_batch` with strides in USM, which none of oneMath's open back ends has, as one `trsm` for
// each matrix. That hides oneMath's other two forms, so they are named again.
#pragma once

#include <oneapi/mkl/types.hpp>

#include <oneapi/math/blas.hpp>
#include <sycl/sycl.hpp>

#include <cstdint>
#include <type_traits>
#include <vector>

#define FALX_SOLVE(layout)                                                                         \
  namespace oneapi::mkl::blas::layout {                                                            \
  template <class T>                                                                               \
  sycl::event trsm_batch(sycl::queue &queue, side where, uplo part, transpose how, diag unit,      \
                         std::int64_t m, std::int64_t n, std::common_type_t<T> alpha, const T *a,  \
                         std::int64_t lda, std::int64_t stride_a, T *b, std::int64_t ldb,          \
                         std::int64_t stride_b, std::int64_t count,                                \
                         const std::vector<sycl::event> &after = {}) {                             \
    auto all = after;                                                                              \
    for (; count > 0; --count, a += stride_a, b += stride_b)                                       \
      all.push_back(math::blas::layout::trsm(queue, where, part, how, unit, m, n, alpha, a, lda,   \
                                             b, ldb, after));                                      \
    return queue.ext_oneapi_submit_barrier(all);                                                   \
  }                                                                                                \
  template <class T>                                                                               \
  void trsm_batch(sycl::queue &queue, side where, uplo part, transpose how, diag unit,             \
                  std::int64_t m, std::int64_t n, std::common_type_t<T> alpha, sycl::buffer<T> &a, \
                  std::int64_t lda, std::int64_t stride_a, sycl::buffer<T> &b, std::int64_t ldb,   \
                  std::int64_t stride_b, std::int64_t count) {                                     \
    math::blas::layout::trsm_batch(queue, where, part, how, unit, m, n, alpha, a, lda, stride_a,   \
                                   b, ldb, stride_b, count);                                       \
  }                                                                                                \
  template <class T>                                                                               \
  sycl::event trsm_batch(sycl::queue &queue, side *where, uplo *part, transpose *how, diag *unit,  \
                         std::int64_t *m, std::int64_t *n, T *alpha, const T **a,                  \
                         std::int64_t *lda, T **b, std::int64_t *ldb, std::int64_t groups,         \
                         std::int64_t *sizes, const std::vector<sycl::event> &after = {}) {        \
    return math::blas::layout::trsm_batch(queue, where, part, how, unit, m, n, alpha, a, lda, b,   \
                                          ldb, groups, sizes, after);                              \
  }                                                                                                \
  }
FALX_SOLVE(column_major)
FALX_SOLVE(row_major)
#undef FALX_SOLVE
