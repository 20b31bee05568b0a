// Stands in for oneMath's headers, with a plain `dot`, a plain column-major `gemm`, and a `trsm` of
// 1 by 1.
#pragma once

#include <sycl/sycl.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>

#define ROUTINES                                                                                   \
  void gemm_batch(), gemm_bias(), gemmt(), hemm(), her2k(), herk(), symm(), syr2k(), syrk(),       \
      syrk_batch(), trmm(), trsm_batch();                                                          \
  sycl::event trsm(sycl::queue &, side, uplo, transpose, diag, int m, int n, float alpha,          \
                   const float *a, int lda, float *b, int ldb,                                     \
                   const std::vector<sycl::event> &after);                                         \
  void dot(sycl::queue &, int n, sycl::buffer<float> &x, int incx, sycl::buffer<float> &y,         \
           int incy, sycl::buffer<float> &result);                                                 \
  void gemm(sycl::queue &, transpose, transpose, int m, int n, int k, float alpha,                 \
            sycl::buffer<float> &a, int lda, sycl::buffer<float> &b, int ldb, float beta,          \
            sycl::buffer<float> &c, int ldc);                                                      \
  void gemm(sycl::queue &, transpose, transpose, int m, int n, int k, double alpha,                \
            sycl::buffer<double> &a, int lda, sycl::buffer<double> &b, int ldb, double beta,       \
            sycl::buffer<double> &c, int ldc);

namespace oneapi::math {
enum class side { left };
enum class uplo { upper };
enum class diag { nonunit };
enum class transpose { nontrans, trans };

struct invalid_argument : std::logic_error {
  invalid_argument(const char *, const char *, const char *why) : logic_error{why} {}
};

namespace blas::column_major {
ROUTINES
}
namespace blas::row_major {
ROUTINES
}
} // namespace oneapi::math
