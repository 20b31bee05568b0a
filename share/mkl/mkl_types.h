/* oneMKL's integer, unless the machine has oneMKL's own C interface. */
#pragma once

#if __has_include_next(<mkl_types.h>)
#include_next <mkl_types.h>
#else
#define MKL_INT64 long long
#if !defined(MKL_INT) && defined(MKL_ILP64)
#define MKL_INT MKL_INT64
#elif !defined(MKL_INT)
#define MKL_INT int
#endif
#endif
