#pragma once

#include <sycl/builtin_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>
