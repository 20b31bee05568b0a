#pragma once

#include <sycl/detail/hide_macros.hpp>

#include <sycl/khr/split_headers/version.hpp>
#include <sycl/usm.hpp>
#include <sycl/usm_allocator.hpp>

#include <sycl/detail/restore_macros.hpp>
