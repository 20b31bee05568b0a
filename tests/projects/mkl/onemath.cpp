#include "onemath.hpp"

namespace oneapi::math::blas::column_major {

void dot(sycl::queue &, int n, sycl::buffer<float> &x, int incx, sycl::buffer<float> &y, int incy,
         sycl::buffer<float> &result) {
  const sycl::host_accessor left{x}, right{y}, sum{result};
  const auto at = [n](int i, int step) { return (step < 0 ? i + 1 - n : i) * step; };
  sum[0] = 0;
  for (int i = 0; i < n; ++i) sum[0] += left[at(i, incx)] * right[at(i, incy)];
}

sycl::event trsm(sycl::queue &queue, side, uplo, transpose, diag, int, int, float alpha,
                 const float *a, int, float *b, int, const std::vector<sycl::event> &after) {
  return queue.single_task(after, [=] { *b *= alpha / *a; });
}

#define GEMM(T)                                                                                    \
  void gemm(sycl::queue &, transpose transa, transpose transb, int m, int n, int k, T alpha,       \
            sycl::buffer<T> &a, int lda, sycl::buffer<T> &b, int ldb, T beta, sycl::buffer<T> &c,  \
            int ldc) {                                                                             \
    const sycl::host_accessor left{a}, right{b}, result{c};                                        \
    for (int row = 0; row < m; ++row)                                                              \
      for (int column = 0; column < n; ++column) {                                                 \
        T sum = 0, &element = result[column * ldc + row];                                          \
        for (int i = 0; i < k; ++i)                                                                \
          sum += left[transa == transpose::trans ? row * lda + i : i * lda + row] *                \
                 right[transb == transpose::trans ? i * ldb + column : column * ldb + i];          \
        element = alpha * sum + (beta == 0 ? 0 : beta * element);                                  \
      }                                                                                            \
  }
GEMM(float)
GEMM(double)

} // namespace oneapi::math::blas::column_major
