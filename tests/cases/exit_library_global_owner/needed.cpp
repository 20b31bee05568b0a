#define main use_device
#include "../exit_global_owner.cpp"
