#include "../../cases/unload_then_load_other/libold.cpp"
