// This case needs no porting.
#include "../cases/exit_global_owner.cpp"
