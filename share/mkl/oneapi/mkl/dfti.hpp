#pragma once

#include <oneapi/mkl/types.hpp>

#include <oneapi/math/dft.hpp>
