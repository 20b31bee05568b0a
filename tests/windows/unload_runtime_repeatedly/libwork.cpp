#include "../../cases/unload_runtime_repeatedly/libwork.cpp"
