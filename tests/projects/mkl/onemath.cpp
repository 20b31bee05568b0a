#include "onemath.hpp"

int oneapi::math::blas::column_major::gemm(int a, int b, int c) { return a * b + c; }
