#pragma once

#include <sycl/buffer.hpp>
#include <sycl/context.hpp>
#include <sycl/handler.hpp>
#include <sycl/khr/split_headers/version.hpp>
