// Intel's compiler has the scalar intrinsics here, such as _bit_scan_reverse. clang's are apart.
#include_next <immintrin.h>

#include <x86intrin.h>
