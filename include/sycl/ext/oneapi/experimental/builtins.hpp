// Where DPC++ keeps `printf`.
#pragma once

#include <sycl/ext/printf.hpp>
