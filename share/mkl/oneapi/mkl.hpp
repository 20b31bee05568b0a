#pragma once

#include <oneapi/mkl/blas.hpp>
#include <oneapi/mkl/dft.hpp>
#include <oneapi/mkl/lapack.hpp>
#include <oneapi/mkl/rng.hpp>
#include <oneapi/mkl/spblas.hpp>

#include <mkl_service.h>
