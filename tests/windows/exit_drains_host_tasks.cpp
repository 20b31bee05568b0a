// This case needs no porting.
#include "../cases/exit_drains_host_tasks.cpp"
