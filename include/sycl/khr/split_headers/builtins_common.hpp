#pragma once

#include <sycl/detail/math_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>
