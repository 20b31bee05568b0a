// Where DPC++ keeps `printf` and the native maths functions.
#pragma once

#include <sycl/ext/oneapi/native_math.hpp>
#include <sycl/ext/printf.hpp>
