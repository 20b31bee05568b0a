// This case needs no porting.
#include "../cases/exit_static_buffer_writeback.cpp"
