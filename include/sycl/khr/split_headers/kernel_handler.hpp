#pragma once

#include <sycl/kernel_handler.hpp>
#include <sycl/khr/split_headers/version.hpp>
