/* What SYCL programs use of oneMKL's C interface, unless the machine has that. */
#pragma once

#if __has_include_next(<mkl.h>)
#include_next <mkl.h>
#else
#include <mkl_service.h>
#include <mkl_types.h>
#endif
