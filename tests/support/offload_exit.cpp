// Ends in the way that the argument names, with objects on the liboffload device still alive.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

// These start the back end before `main`, and are destroyed around its shutdown.
sycl::queue global_queue;
sycl::buffer<int> global_buffer{64};

void start_work(sycl::queue &q) {
  int *data = sycl::malloc_device<int>(64, q);
  // Such a closure does not lie at the start of the kernel's parameters.
  const struct alignas(64) {
    int value;
  } aligned{std::rand()};
  q.fill(data, 7, 64, q.parallel_for(64, [=](sycl::id<1> i) { data[i] = aligned.value; }));
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{global_buffer, h}, 9); });
}

} // namespace

int main(int, char **argv) {
  const std::string_view way = argv[1];
  if (global_queue.get_backend() != sycl::backend::ext_falx_offload) return 1;
  std::puts("ok");
  if (way == "idle") return 0;
  sycl::queue &leaked = *new sycl::queue;
  start_work(leaked);
  if (way == "finished") leaked.wait_and_throw();
  if (way != "finished") start_work(global_queue);
  if (way == "from_a_thread") std::thread{[] { std::exit(0); }}.join();
}
