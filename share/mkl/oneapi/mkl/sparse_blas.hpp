#pragma once

#include <oneapi/mkl/types.hpp>

#include <oneapi/math/sparse_blas.hpp>
