// Where DPC++ keeps `ballot_group`.
#pragma once

#include <sycl/ext/oneapi/experimental/non_uniform_groups.hpp>
