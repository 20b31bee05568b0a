// The header through which DPC++ gives interoperability with CUDA. Here <sycl/sycl.hpp> has it all.
#pragma once

#include <sycl/sycl.hpp>
