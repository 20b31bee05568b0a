#pragma once

#include <oneapi/mkl/types.hpp>
