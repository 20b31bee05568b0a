#pragma once

#include <sycl/backend_interop.hpp>
#include <sycl/khr/split_headers/version.hpp>
