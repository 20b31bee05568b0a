// Stands in for oneMath's headers. Only the column-major `gemm` is defined, for 1 by 1 matrices.
#pragma once

#include <cstdint>
#include <type_traits>

#define LEVEL_3                                                                                    \
  void gemm_batch(), gemm_bias(), gemmt(), hemm(), her2k(), herk(), symm(), syr2k(), syrk(),       \
      syrk_batch(), trmm(), trsm(), trsm_batch();                                                  \
  int gemm(int a, int b, int c = 0);

namespace oneapi::math::blas {
namespace column_major {
LEVEL_3
}
namespace row_major {
LEVEL_3
}
} // namespace oneapi::math::blas
