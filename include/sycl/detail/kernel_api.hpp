// The half of SYCL that kernels use. It needs nothing from the runtime.
#pragma once

#include <sycl/access.hpp>
#include <sycl/aliases.hpp>
#include <sycl/atomic.hpp>
#include <sycl/atomic_ref.hpp>
#include <sycl/bit_cast.hpp>
#include <sycl/builtin_functions.hpp>
#include <sycl/detail/work_item.hpp>
#include <sycl/functional.hpp>
#include <sycl/group_algorithms.hpp>
#include <sycl/group_functions.hpp>
#include <sycl/half.hpp>
#include <sycl/marray.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/multi_ptr.hpp>
#include <sycl/nd_item.hpp>
#include <sycl/private_memory.hpp>
#include <sycl/span.hpp>
#include <sycl/vec.hpp>
