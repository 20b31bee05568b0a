// What a command holds goes when it ends, and nothing waits when it need not.
// Beyond SYCL 2020, which leaves these to the implementation.
#include <atomic>
#include <cstdio>
#include <memory>
#include <sycl/sycl.hpp>
#include <thread>

template <class Task> sycl::event run(sycl::queue &q, Task task) {
  return q.submit([&](sycl::handler &h) { h.host_task(task); });
}

bool an_event_does_not_keep_captures(sycl::queue &q) {
  const auto capture = std::make_shared<int>();
  sycl::event event = run(q, [capture] {});
  event.wait();
  return capture.use_count() == 1;
}

bool a_buffer_without_host_memory_does_not_block(sycl::queue &q) {
  std::atomic<bool> destroyed{false};
  int seen = 0;
  {
    sycl::buffer<int> b{sycl::range<1>(1 << 20)};
    sycl::host_accessor{b}[9] = 7;
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(b, h, sycl::read_only_host_task);
      h.host_task([&, a] {
        while (!destroyed) std::this_thread::yield();
        seen = a[9];
      });
    });
  }
  destroyed = true;
  q.wait();
  return seen == 7;
}

bool a_task_can_hold_the_last_reference_to_its_buffer(sycl::queue &q) {
  std::atomic<bool> dropped{false};
  int result = 0;
  {
    sycl::buffer<int> b{sycl::range<1>(1)};
    b.set_final_data(&result);
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(b, h, sycl::write_only_host_task);
      h.host_task([&dropped, a, b] {
        while (!dropped) std::this_thread::yield();
        a[0] = int(b.size());
      });
    });
  }
  dropped = true;
  q.wait();
  return result == 1;
}

bool tasks_that_block_on_each_other_all_get_a_thread(sycl::queue &q) {
  const int tasks = 24 + int(std::thread::hardware_concurrency());
  std::atomic<int> arrived{0};
  for (int i = 0; i < tasks; ++i)
    run(q, [&] {
      for (++arrived; arrived < tasks;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  q.wait();
  return arrived == tasks;
}

bool a_task_that_waits_for_itself_gets_an_error(sycl::queue &q) {
  bool refused = false;
  run(q, [&] {
    try {
      q.wait();
    } catch (const sycl::exception &e) {
      refused = e.code() == sycl::errc::invalid;
    }
  }).wait();
  return refused;
}

int main() {
  sycl::queue q;
  int index = 0;
  for (const auto holds :
       {an_event_does_not_keep_captures, a_buffer_without_host_memory_does_not_block,
        a_task_can_hold_the_last_reference_to_its_buffer,
        tasks_that_block_on_each_other_all_get_a_thread,
        a_task_that_waits_for_itself_gets_an_error})
    if (++index, !holds(q)) return std::printf("check %d fails\n", index), 1;
  std::puts("ok");
}
