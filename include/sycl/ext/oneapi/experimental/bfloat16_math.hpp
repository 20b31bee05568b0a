// Where DPC++ keeps the maths functions of `bfloat16`.
#pragma once

#include <sycl/ext/oneapi/bfloat16.hpp>
