// One of two libraries that export the same device function.
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int scale(int x) { return 3 * x; }
