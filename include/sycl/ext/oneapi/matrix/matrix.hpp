// sycl_ext_oneapi_matrix: matrices that a sub-group holds and multiplies together.
#pragma once

#include <sycl/ext/oneapi/matrix/joint_matrix.hpp>
#include <sycl/ext/oneapi/matrix/queries.hpp>

#define SYCL_EXT_ONEAPI_MATRIX 1
