#include "../../cases/unload_shared_kernel_name/libone.cpp"
