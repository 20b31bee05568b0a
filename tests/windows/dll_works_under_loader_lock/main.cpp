// A DLL's constructor and destructor can use SYCL, on FreeLibrary and at process exit alike.
// Beyond SYCL 2020, which does not cover libraries.
#include "../../support/windows.hpp"

int main() {
  load("libwork.dll");
  unload("libwork.dll");
  std::puts("the last line is for the destructor to print");
  load("libwork.dll");
  // Lets the workers fall asleep, so that Windows kills none of them inside the runtime.
  Sleep(200);
}
