// oneMKL's names for what is in oneMath. Every other header here starts with this one.
#pragma once

#if !__has_include(<oneapi/math.hpp>)
#error "oneMKL's headers need oneMath: build https://github.com/uxlfoundation/oneMath with falx, \
as docs/libraries.md shows, and set ONEMATH_ROOT to where it is installed"
#endif

#include <oneapi/math/exceptions.hpp>
#include <oneapi/math/types.hpp>

#include <mkl_types.h>

namespace oneapi::mkl {
using namespace math;
}
