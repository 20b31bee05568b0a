#define SIZE 8
#include "kernel.hpp"
