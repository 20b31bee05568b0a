#define SIZE 16
#include "kernel.hpp"
