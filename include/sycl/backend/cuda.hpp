// The header through which older DPC++ gives interoperability with CUDA.
#pragma once

#include <sycl/sycl.hpp>
