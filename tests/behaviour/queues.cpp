// Queues, events, dependencies, profiling and host tasks.
#include <sycl/sycl.hpp>

#include <future>
#include <thread>

#include "check.hpp"

namespace info = sycl::info;
using sycl::errc;
using sycl::property::queue::enable_profiling;
using sycl::property::queue::in_order;

// Steps do not commute, so any other order gives another number.
struct step {
  unsigned *state, digit;
  void operator()() const { *state = *state * 10 + digit; }
  void operator()(sycl::id<1>) const { (*this)(); }
  void operator()(sycl::nd_item<1>) const { (*this)(); }
};

// Holds back the commands that depend on it.
struct gate {
  std::promise<void> opened;
  sycl::event event;

  explicit gate(sycl::queue &q) {
    event = q.submit(
        [&](sycl::handler &h) { h.host_task([future = opened.get_future()] { future.wait(); }); });
  }
  void open() { opened.set_value(); }
};

auto status(const sycl::event &e) { return e.get_info<info::event::command_execution_status>(); }

TEST_CASE("a queue reports its properties") {
  if (!sycl::device{}.has(sycl::aspect::queue_profiling)) return check::skip("no profiling");
  const sycl::queue plain, both({in_order(), enable_profiling()}), ordered{in_order()};
  CHECK(!plain.is_in_order() && both.is_in_order() && ordered.has_property<in_order>());
  CHECK(both.has_property<enable_profiling>() && !ordered.has_property<enable_profiling>());
  both.get_property<in_order>();
  CHECK_THROWS(errc::invalid, plain.get_property<in_order>());
  static_assert(sycl::is_property_of_v<in_order, sycl::queue> &&
                !sycl::is_property_of_v<in_order, sycl::buffer<int>> && !sycl::is_property_v<int> &&
                !sycl::is_property_v<in_order &>);
}

TEST_CASE("an in-order queue runs kernels, copies and host tasks in order") {
  sycl::queue q{in_order()};
  unsigned *state = sycl::malloc_device<unsigned>(1, q), host = 0;
  gate start(q);
  q.fill(state, 1u, 1);
  q.single_task(step{state, 2});
  q.copy(state, &host, 1);
  q.submit([&](sycl::handler &h) { h.host_task(step{&host, 3}); });
  q.memcpy(state, &host, sizeof host);
  q.parallel_for(1, step{state, 4});
  q.copy(state, &host, 1);
  start.open();
  q.wait();
  CHECK_EQ(host, 1234);
  sycl::free(state, q);
}

TEST_CASE("every form of dependency orders an out-of-order queue") {
  sycl::queue q, other;
  unsigned *state = sycl::malloc_shared<unsigned>(1, q);
  *state = 77;
  gate start(q);
  sycl::event e = q.memset(state, 0, sizeof *state, start.event);
  e = q.single_task(e, step{state, 1});
  e = other.single_task({e, sycl::event()}, step{state, 2});
  e = q.parallel_for(1, std::cref(e), step{state, 3});
  std::vector<sycl::event> list{e};
  e = q.parallel_for(sycl::range(1), list, step{state, 4});
  e = q.parallel_for(sycl::nd_range<1>(1, 1), {e}, step{state, 5});
  e = q.prefetch(state, sizeof *state, {e});
  e = q.mem_advise(state, sizeof *state, 0, e);
  e = q.submit([&](sycl::handler &h) { h.depends_on(e); });
  e = q.submit([&](sycl::handler &h) {
    h.depends_on({e, start.event});
    h.single_task(step{state, 6});
  });
  CHECK(status(e) != info::event_command_status::complete);
  CHECK(!e.get_wait_list().empty());
  start.open();
  sycl::event::wait({e});
  CHECK(status(e) == info::event_command_status::complete);
  CHECK_EQ(*state, 123456);
  sycl::free(state, q);
}

TEST_CASE("a command runs although nothing waits for it") {
  sycl::queue q;
  const sycl::event e = q.single_task([] {});
  while (status(e) != info::event_command_status::complete) std::this_thread::yield();
}

TEST_CASE("a default event is complete and equals only its copies") {
  sycl::event a, b, copy = a;
  a.wait_and_throw();
  CHECK(status(a) == info::event_command_status::complete && a.get_wait_list().empty());
  CHECK(a == copy && a != b);
  CHECK_EQ(std::hash<sycl::event>()(a), std::hash<sycl::event>()(copy));
}

TEST_CASE("profiling gives ordered times, and only where it was asked for") {
  if (!sycl::device{}.has(sycl::aspect::queue_profiling)) return check::skip("no profiling");
  using namespace info::event_profiling;
  sycl::queue q{enable_profiling()}, plain;
  unsigned *state = sycl::malloc_device<unsigned>(1, q);
  const sycl::event fill = q.fill(state, 0u, 1), kernel = q.single_task(fill, step{state, 1});
  const sycl::event task = q.submit([](sycl::handler &h) { h.host_task([] {}); });
  for (const sycl::event &e : {fill, kernel, task}) {
    CHECK(e.get_profiling_info<command_submit>() > 0);
    CHECK(e.get_profiling_info<command_submit>() <= e.get_profiling_info<command_start>());
    CHECK(e.get_profiling_info<command_start>() <= e.get_profiling_info<command_end>());
  }
  CHECK(fill.get_profiling_info<command_end>() <= kernel.get_profiling_info<command_end>());
  CHECK_THROWS(errc::invalid, plain.fill(state, 0u, 1).get_profiling_info<command_end>());
  plain.wait();
  sycl::free(state, q);
}

TEST_CASE("the start of a host task is known before its end") {
  if (!sycl::device{}.has(sycl::aspect::queue_profiling)) return check::skip("no profiling");
  sycl::queue q({enable_profiling(), in_order()});
  q.submit([](sycl::handler &h) {
    h.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  });
  gate held(q);
  CHECK(held.event.get_profiling_info<info::event_profiling::command_start>() > 0);
  held.open();
  q.wait();
}

TEST_CASE("a command group function is taken by value") {
  sycl::queue q;
  int total = 0;
  auto counting = [&total, calls = 0](sycl::handler &) mutable { total += ++calls; };
  q.submit(counting);
  q.submit(std::as_const(counting));
  q.submit(counting, q);
  CHECK_EQ(total, 3);
  auto move_only = [&total, step = std::make_unique<int>(4)](auto &) mutable { total += *step; };
  q.submit(move_only);
  CHECK_EQ(total, 7);
}

TEST_CASE("a command group with two commands is refused, and neither runs") {
  sycl::queue q;
  unsigned *state = sycl::malloc_shared<unsigned>(1, q);
  *state = 0;
  CHECK_THROWS(errc::invalid, q.submit([&](sycl::handler &h) {
    h.single_task(step{state, 1});
    h.memset(state, 1, 1);
  }));
  q.submit([&](sycl::handler &h) { h.single_task(step{state, 2}); }, sycl::queue());
  q.wait();
  CHECK_EQ(*state, 2);
  sycl::free(state, q);
}

TEST_CASE("an exception from a command group function submits nothing and leaks nothing") {
  sycl::queue q;
  const auto token = std::make_shared<int>(0);
  bool caught = false;
  try {
    q.submit([&](sycl::handler &h) {
      h.host_task([token] { *token = 1; });
      throw 7;
    });
  } catch (int) {
    caught = true;
  }
  q.wait();
  CHECK(caught && *token == 0 && token.use_count() == 1);
}

TEST_CASE("a host task may be mutable, move-only, or take an interop_handle") {
  sycl::queue q;
  int seen = 0;
  sycl::backend backend = sycl::backend::opencl;
  q.submit([&](sycl::handler &h) {
    h.host_task([&seen, value = std::make_unique<int>(4)]() mutable { seen = ++*value; });
  });
  q.submit([&](sycl::handler &h) {
    h.host_task([&](sycl::interop_handle handle) { backend = handle.get_backend(); });
  });
  q.wait();
  CHECK_EQ(seen, 5);
  CHECK(backend == q.get_backend());
}

TEST_CASE("a host task that can do with or without an interop_handle is given one") {
  sycl::queue q;
  int arguments = 0;
  q.submit(
      [&](sycl::handler &h) { h.host_task([&](auto... all) { arguments = sizeof...(all); }); });
  q.wait();
  CHECK_EQ(arguments, 1);
}

TEST_CASE("a host task sees a buffer through each kind of accessor") {
  sycl::queue q;
  sycl::buffer<unsigned> buffer{sycl::range(4)};
  const auto kernel = [&](unsigned digit) {
    q.submit([&](sycl::handler &h) {
      sycl::accessor a(buffer, h);
      h.single_task([=] { step{&a[2], digit}(); });
    });
  };
  sycl::host_accessor{buffer}[2] = 0;
  kernel(1);
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(buffer, h, sycl::range(1), sycl::id(2), sycl::read_write_host_task);
    h.host_task(std::function<void()>([=] { step{&a[0], 2}(); }));
  });
  kernel(3);
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(buffer, h);
    h.host_task([=] { step{&a[2], 4}(); });
  });
  kernel(5);
  q.submit([&](sycl::handler &h) {
    auto a = buffer.get_host_access(h);
    h.host_task([=] { step{&a[2], 6}(); });
  });
  CHECK_EQ(sycl::host_accessor{buffer}[2], 123456);
}

int main() { return check::run_cases(); }
