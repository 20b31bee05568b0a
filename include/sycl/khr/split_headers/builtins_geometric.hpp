#pragma once

#include <sycl/detail/geometric_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>
