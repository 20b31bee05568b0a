#include "../../cases/unload_then_load_other/libnew.cpp"
