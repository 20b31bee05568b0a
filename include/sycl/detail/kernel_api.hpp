// The half of SYCL that kernels use. It needs nothing from the runtime.
#pragma once

#include <sycl/access.hpp>
#include <sycl/detail/work_item.hpp>
#include <sycl/functional.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/nd_item.hpp>
#include <sycl/private_memory.hpp>
