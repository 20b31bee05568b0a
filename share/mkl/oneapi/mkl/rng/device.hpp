#pragma once

#include <oneapi/mkl/types.hpp>

#include <oneapi/math/rng/device.hpp>
