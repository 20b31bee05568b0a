// Everything here is ordered by SYCL's rules, unless there is an argument.
#include <sycl/sycl.hpp>

#include <thread>

int main(int argc, char **) {
  sycl::queue q;
  int value = 1;
  std::atomic<bool> is_written{false};
  sycl::event first = q.submit([&](sycl::handler &h) {
    h.host_task([&] {
      ++value;
      is_written.store(true, std::memory_order_relaxed);
      std::this_thread::sleep_for(std::chrono::milliseconds(argc > 1 ? 500 : 0));
    });
  });
  if (argc > 1) {
    while (!is_written.load(std::memory_order_relaxed)) std::this_thread::yield();
    ++value;
  }
  q.submit([&](sycl::handler &h) { h.depends_on(first), h.host_task([&] { value *= 3; }); }).wait();

  constexpr int rows = 64, length = 4096;
  std::vector<char> from(rows * length, 5), to(from.size());
  {
    sycl::buffer source(from), target(to);
    q.submit([&](sycl::handler &h) {
      sycl::accessor in(source, h, sycl::read_only);
      sycl::accessor out(target, h, sycl::write_only);
      h.parallel_for(rows, [=](sycl::id<1> i) {
        std::memcpy(&out[i * length], &in[i * length], length - argc);
      });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor all(target, h, sycl::read_write_host_task);
      h.host_task([=] { ++all[0]; });
    });
    std::thread([&] { ++sycl::host_accessor(target)[0]; }).join();
  }
  q.memcpy(from.data(), to.data(), from.size()).wait();
  if (value == 6 && from[0] == 7 && to[length] == 5) std::puts("ok");
}
