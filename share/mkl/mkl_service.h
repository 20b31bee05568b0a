/* oneMKL's allocator, unless the machine has oneMKL's own C interface. */
#pragma once

#if __has_include_next(<mkl_service.h>)
#include_next <mkl_service.h>
#else
#include <stdlib.h>

/* As in oneMKL, an alignment that is no power of two is 64. */
static inline void *mkl_malloc(size_t bytes, int alignment) {
  const size_t unit = alignment > 0 && !(alignment & (alignment - 1)) ? (size_t)alignment : 64;
  void *memory = NULL;
  return posix_memalign(&memory, unit < sizeof memory ? sizeof memory : unit, bytes) ? NULL
                                                                                     : memory;
}
static inline void mkl_free(void *memory) { free(memory); }
#endif
