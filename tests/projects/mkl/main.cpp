#include <mkl.h>
#include <oneapi/mkl/blas.hpp>

#include <cstdio>

int main() {
  namespace blas = oneapi::mkl::blas;
  auto *six = static_cast<MKL_INT *>(mkl_malloc(sizeof(MKL_INT), 4096));
  *six = 6 + reinterpret_cast<std::uintptr_t>(six) % 4096;
  std::printf("%d %d\n", blas::gemm(*six, 7),
              blas::column_major::gemm(5, 8, blas::compute_mode::float_to_tf32, 2));
  mkl_free(six);
}
