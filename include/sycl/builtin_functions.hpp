// The built-in functions, for scalars, `vec`s, swizzles and `marray`s, in kernels and on the host.
#pragma once

#include <sycl/detail/geometric_functions.hpp>
#include <sycl/detail/integer_functions.hpp>
#include <sycl/detail/math_functions.hpp>
#include <sycl/detail/relational_functions.hpp>
