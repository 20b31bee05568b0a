// What falx++ precompiles, for the sources that begin by including <sycl/sycl.hpp>.
#include <sycl/sycl.hpp>
