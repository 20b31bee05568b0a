// Exceptions, asynchronous handlers, and launches that must be refused.
#include <sycl/sycl.hpp>

#include "check.hpp"

namespace info = sycl::info;
using sycl::errc;

sycl::event throw_later(sycl::queue &q, int value) {
  return q.submit([&](sycl::handler &h) { h.host_task([value] { throw value; }); });
}

sycl::async_handler adding_to(int &sum) {
  return [&sum](const sycl::exception_list &errors) {
    for (const std::exception_ptr &error : errors) try {
        std::rethrow_exception(error);
      } catch (int value) {
        sum += value;
      }
  };
}

void check_usable(sycl::queue &q) {
  int *flag = sycl::malloc_shared<int>(1, q);
  *flag = 0;
  q.single_task([=] { *flag = 1; }).wait_and_throw();
  CHECK_EQ(*flag, 1);
  sycl::free(flag, q);
}

TEST_CASE("an exception keeps its code, message and context") {
  const sycl::context context;
  const sycl::exception plain(errc::build, "why"), owned(context, errc::event);
  const sycl::exception foreign(context, EDOM, std::generic_category(), std::string("text"));
  CHECK(plain.code() == errc::build && plain.code() != errc::kernel);
  CHECK(plain.code() == sycl::make_error_code(errc::build));
  CHECK(plain.category() == sycl::sycl_category());
  CHECK_EQ(std::string(plain.category().name()), "sycl");
  CHECK_EQ(std::string(static_cast<const std::exception &>(plain).what()), "why");
  CHECK(!plain.has_context() && owned.get_context() == context && *owned.what());
  CHECK(foreign.code() == std::errc::argument_out_of_domain && foreign.code() != errc(EDOM));
  CHECK_THROWS(errc::invalid, plain.get_context());
  static_assert(std::is_nothrow_copy_constructible_v<sycl::exception>);
}

TEST_CASE("asynchronous errors wait until they are asked for, and come once") {
  int sum = 0;
  sycl::queue q(adding_to(sum));
  throw_later(q, 1);
  throw_later(q, 2);
  q.wait();
  CHECK_EQ(sum, 0);
  q.throw_asynchronous();
  q.wait_and_throw();
  CHECK_EQ(sum, 3);
  throw_later(q, 10).wait_and_throw();
  CHECK_EQ(sum, 13);
  sycl::event::wait_and_throw({throw_later(q, 100), throw_later(q, 1000)});
  CHECK_EQ(sum, 1113);
}

TEST_CASE("the last copy of a queue delivers the errors that are left") {
  int sum = 0;
  {
    const sycl::context context(adding_to(sum));
    sycl::queue q(context, sycl::device());
    throw_later(q, 5).wait();
    static_cast<void>(sycl::queue(q));
    CHECK_EQ(sum, 0);
  }
  CHECK_EQ(sum, 5);
}

TEST_CASE("a handler may throw to the caller of wait_and_throw") {
  sycl::queue q([](sycl::exception_list errors) { std::rethrow_exception(*errors.begin()); });
  q.submit([](sycl::handler &h) { h.host_task([] { throw sycl::exception(errc::profiling); }); });
  CHECK_THROWS(errc::profiling, q.wait_and_throw());
  check_usable(q);
}

TEST_CASE("a bad nd-range is refused") {
  sycl::queue q;
  const std::size_t limit = q.get_device().get_info<info::device::max_work_group_size>();
  const auto launch = [&](sycl::range<2> global, sycl::range<2> local) {
    q.parallel_for(sycl::nd_range(global, local), [](sycl::nd_item<2>) {});
  };
  CHECK_THROWS(errc::nd_range, launch({8, 10}, {4, 4}));
  CHECK_THROWS(errc::nd_range, launch({8, 8}, {0, 4}));
  CHECK_THROWS(errc::nd_range, launch({2, limit}, {2, limit}));
  CHECK_THROWS(errc::nd_range, launch({1ull << 40, 1ull << 40}, {1, 1}));
  launch({0, 10}, {4, 4});
  launch({1, limit}, {1, limit});
  check_usable(q);
}

TEST_CASE("a range whose size overflows is refused") {
  sycl::queue q;
  CHECK_THROWS(errc::nd_range, q.parallel_for({1ull << 40, 1ull << 40}, [](sycl::id<2>) {}));
  check_usable(q);
}

TEST_CASE("a hierarchical group must fit the device") {
  sycl::queue q;
  const auto launch = [&](std::size_t size) {
    q.submit([&](sycl::handler &h) {
      h.parallel_for_work_group(sycl::range(2), sycl::range(size), [](sycl::group<1>) {});
    });
  };
  CHECK_THROWS(errc::nd_range, launch(0));
  CHECK_THROWS(errc::nd_range,
               launch(q.get_device().get_info<info::device::max_work_group_size>() + 1));
  check_usable(q);
}

TEST_CASE("too much local memory is refused, and all of it is not") {
  sycl::queue q;
  const std::size_t limit = q.get_device().get_info<info::device::local_mem_size>() / sizeof(int);
  const auto launch = [&](std::size_t count) {
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<int> local(count, h);
      h.parallel_for(sycl::nd_range<1>(1, 1), [=](auto) { local[local.size() - 1] = 1; });
    });
  };
  CHECK_THROWS(errc::memory_allocation, launch(limit + 1));
  CHECK_THROWS(errc::memory_allocation, launch(~std::size_t(0) / 2 + 2));
  launch(limit);
  check_usable(q);
}

TEST_CASE("a local accessor needs work-groups") {
  sycl::queue q;
  const auto with_local = [&](auto launch) {
    q.submit([&](sycl::handler &h) { launch(h, sycl::local_accessor<int>(1, h)); });
  };
  int *sum = sycl::malloc_shared<int>(1, q);
  CHECK_THROWS(errc::kernel_argument, with_local([](sycl::handler &h, auto local) {
                 h.single_task([=] { local[0] = 1; });
               }));
  CHECK_THROWS(errc::kernel_argument, with_local([](sycl::handler &h, auto local) {
                 h.parallel_for(1, [=](auto) { local[0] = 1; });
               }));
  CHECK_THROWS(errc::kernel_argument, with_local([=](sycl::handler &h, auto local) {
                 h.parallel_for(1, sycl::reduction(sum, sycl::plus<>()),
                                [=](auto, auto &) { local[0] = 1; });
               }));
  with_local([](sycl::handler &h, auto) { h.single_task([] {}); });
  check_usable(q);
  sycl::free(sum, q);
}

TEST_CASE("a placeholder that was not required is refused") {
  sycl::queue q;
  sycl::buffer<int> buffer(1);
  const sycl::accessor placeholder(buffer);
  CHECK_THROWS(errc::kernel_argument, q.single_task([=] { placeholder[0] = 1; }));
  check_usable(q);
}

TEST_CASE("an error from a submission names the queue's context") {
  sycl::queue q;
  bool thrown = false;
  try {
    q.parallel_for(sycl::nd_range<1>(3, 2), [](auto) {});
  } catch (const sycl::exception &error) {
    thrown = true;
    CHECK(error.has_context() && error.get_context() == q.get_context());
  }
  CHECK(thrown);
}

int main() { return check::run_cases(); }
