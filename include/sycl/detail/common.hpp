// One of DPC++'s names for a part of <sycl/sycl.hpp>.
#include <sycl/sycl.hpp>
