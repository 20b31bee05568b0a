// Runs a kernel on the device that the argument asks for, and prints the device's back end and the
// files that the process has loaded.
#define SYCL2020_DISABLE_DEPRECATION_WARNINGS
#include <sycl/sycl.hpp>

#include <fstream>
#include <string_view>

int main(int, char **argv) {
  const std::string_view way = argv[1];
  if (way == "after_listing") sycl::platform::get_platforms();
  sycl::queue q = way == "cpu" ? sycl::queue{sycl::cpu_selector_v} : sycl::queue{};

  int *result = sycl::malloc_shared<int>(1, q);
  q.single_task([=] { *result = 42; }).wait();
  std::cout << *result << " on " << q.get_backend() << '\n';
  std::cout << std::ifstream{"/proc/self/maps"}.rdbuf();
}
