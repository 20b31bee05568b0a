// Threads that make their first calls at once all find the same device, though a driver may show
// nothing to one while it starts for another.
#include <sycl/sycl.hpp>

#include <future>

int main() {
  std::vector<std::future<sycl::device>> found;
  for (int thread = 0; thread < 8; ++thread)
    found.push_back(std::async(std::launch::async, [] { return sycl::queue{}.get_device(); }));
  const sycl::device own = sycl::queue{}.get_device();
  for (auto &each : found)
    if (each.get() != own) return std::puts("the threads found different devices"), 1;
  std::puts("ok");
}
