#include <mkl.h>
#include <oneapi/mkl/blas.hpp>

#include <cstdio>

namespace blas = oneapi::mkl::blas;
using oneapi::mkl::transpose;
using sycl::ext::oneapi::bfloat16;

sycl::queue q;

template <class T> T *shared(const std::vector<T> &values) {
  T *memory = sycl::malloc_shared<T>(values.size(), q);
  std::copy(values.begin(), values.end(), memory);
  return memory;
}

template <class T> void show(const char *name, const T *values, int count) {
  std::printf("%s", name);
  for (int i = 0; i < count; ++i) std::printf(" %.0f", double(values[i]));
  std::printf(";");
}

int main() {
  constexpr auto plain = transpose::nontrans;
  auto *six = static_cast<float *>(mkl_malloc(sizeof(float), 4096));
  float seven = 7, product = 0;
  *six = 6 + reinterpret_cast<std::uintptr_t>(six) % 4096;
  {
    sycl::buffer<float> a{six, 1}, b{&seven, 1}, c{&product, 1};
    blas::gemm(q, plain, plain, 1, 1, 1, 1.f, a, 1, b, 1, 0.f, c, 1,
               blas::compute_mode::float_to_tf32);
  }
  mkl_free(six);
  show("float", &product, 1);

  auto *x = shared<sycl::half>({1, 99, 2, 99, 3}), *y = shared<sycl::half>({1, 10, 100});
  blas::dot(q, 3, x, 2, y, -1, x + 1).wait();
  show("dot", x + 1, 1);

  // The rows have a gap, which stays as it is.
  auto *a = shared<bfloat16>({1, 2, 3, 4}), *b = shared<bfloat16>({1, 10, 99, 2, 20});
  auto *c = shared<bfloat16>({1, 1, 99, 1, 1});
  blas::row_major::gemm(q, plain, transpose::trans, 2, 2, 2, 1, a, 2, b, 3, 2, c, 3,
                        blas::compute_mode::standard)
      .wait();
  show("bfloat16", c, 5);

  auto *sums = shared<float>({0, 0, 0, 0});
  blas::gemm_batch(q, plain, plain, 1, 1, 2, 1, a, 1, 2, b, 2, 3, 0, sums, 1, 1, 2).wait();
  const std::int64_t one = 1, two = 2;
  const float alpha = 2, beta = 0;
  blas::gemm_batch(q, &plain, &plain, &one, &one, &one, &alpha,
                   shared<const bfloat16 *>({a + 3, a}), &one, shared<const bfloat16 *>({b, b + 4}),
                   &one, &beta, shared<float *>({sums + 3, sums + 2}), &one, 1, &two)
      .wait();
  show("batches", sums, 4);

  blas::trsm_batch(q, oneapi::mkl::side::left, oneapi::mkl::uplo::upper, plain,
                   oneapi::mkl::diag::nonunit, 1, 1, 2, shared<float>({6, 10}), 1, 1, sums, 1, 2, 2,
                   blas::compute_mode::standard)
      .wait();
  show("solved", sums, 4);

  // No `float` holds this sum.
  constexpr int k = 2001;
  sycl::buffer<std::int8_t> bytes{shared(std::vector<std::int8_t>(k, 127)), k};
  sycl::buffer<std::int32_t> sum{1};
  blas::gemm(q, plain, plain, 1, 1, k, 1, bytes, 1, bytes, k, 0, sum, 1);
  show("int", &sycl::host_accessor{sum}[0], 1);

  try {
    blas::gemm(q, plain, plain, 2, 2, 2, 1, a, 1, b, 2, 0, c, 2);
  } catch (const oneapi::mkl::invalid_argument &) {
    std::puts("refused");
  }
}
