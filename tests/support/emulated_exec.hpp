// Lets a program under QEMU start itself again, on a system that does not know to use QEMU for
// that.
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define execl(path, name, ...)                                                                     \
  execlp("qemu-aarch64", "qemu-aarch64", "-0", name, realpath(path, nullptr), __VA_ARGS__)
