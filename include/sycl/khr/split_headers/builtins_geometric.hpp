#pragma once

#include <sycl/detail/hide_macros.hpp>

#include <sycl/detail/geometric_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>

#include <sycl/detail/restore_macros.hpp>
