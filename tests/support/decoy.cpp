// Stands where a careless search would find it, under a driver's name, and says so if it is loaded.
#include <cstdio>
#include <cstdlib>

static struct Alarm {
  Alarm() {
    std::puts("the decoy was loaded");
    std::fflush(stdout);
    std::_Exit(1);
  }
} on_load;
