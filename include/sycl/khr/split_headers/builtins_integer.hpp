#pragma once

#include <sycl/detail/integer_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>
