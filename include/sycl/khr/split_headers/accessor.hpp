#pragma once

#include <sycl/detail/hide_macros.hpp>

#include <sycl/accessor.hpp>
#include <sycl/handler.hpp>
#include <sycl/host_accessor.hpp>
#include <sycl/khr/split_headers/version.hpp>

#include <sycl/detail/restore_macros.hpp>
