#pragma once

#include <sycl/detail/relational_functions.hpp>
#include <sycl/khr/split_headers/version.hpp>
