#pragma once

#include <sycl/detail/hide_macros.hpp>

#include <sycl/khr/split_headers/version.hpp>
#include <sycl/span.hpp>

#include <sycl/detail/restore_macros.hpp>
