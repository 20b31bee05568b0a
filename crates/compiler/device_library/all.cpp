// The functions of the C and C++ libraries that kernels may call, and that no device's own library
// has. The outliner links in those that a unit uses, so they are inlined like the user's code.
#include "complex.hpp"
#include "numbers.hpp"
#include "sort.hpp"
#include "strings.hpp"
