// What OpenCL devices of any age must do. The runner picks cases by the start of their names, and
// says in EXPECTED what a stand-in platform should lead to.
#include <sycl/sycl.hpp>

#include "../behaviour/check.hpp"

#include <array>

namespace {

std::string expected() { return std::getenv("EXPECTED"); }

void rethrow(sycl::exception_list errors) {
  for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
}

template <class Action> std::string message_of(Action action) {
  try {
    action();
  } catch (const sycl::exception &error) {
    return error.what();
  }
  return "nothing was thrown";
}

bool mentions(const std::string &text, const char *part) { return text.find(part) != text.npos; }

sycl::event add_indices(sycl::queue &q, sycl::buffer<int> &buffer) {
  return q.submit([&](sycl::handler &h) {
    sycl::accessor values(buffer, h);
    h.parallel_for(buffer.get_range(), [=](sycl::id<1> i) { values[i] += int(i[0]); });
  });
}

} // namespace

TEST_CASE("memory: the kinds of USM are those that the device reports") {
  sycl::queue q(rethrow);
  const sycl::device device = q.get_device();
  CHECK_EQ(device.has(sycl::aspect::usm_device_allocations), mentions(expected(), "device"));
  CHECK_EQ(device.has(sycl::aspect::usm_shared_allocations), mentions(expected(), "shared"));
  if (!device.has(sycl::aspect::usm_shared_allocations))
    CHECK_THROWS(sycl::errc::feature_not_supported, sycl::malloc_shared<int>(1, q));
  if (!device.has(sycl::aspect::usm_device_allocations)) return;

  // The kernel reaches the second allocation only through the first.
  int *value = sycl::malloc_device<int>(1, q), **link = sycl::malloc_device<int *>(1, q), got = 0;
  q.fill(value, 20, 1).wait();
  q.copy(&value, link, 1).wait();
  q.single_task([=] { **link += 1; }).wait();
  q.copy(value, &got, 1).wait_and_throw();
  CHECK_EQ(got, 21);
  sycl::free(value, q);
  sycl::free(link, q);
}

TEST_CASE("memory: buffers and sub-buffers are filled, copied and computed on") {
  using triple = std::array<char, 3>;
  sycl::queue q(rethrow);
  std::vector<int> numbers(512, 1);
  std::vector<triple> grid(36, triple{});
  {
    sycl::buffer<int> whole(numbers), half(whole, 256, 256);
    add_indices(q, half);
    sycl::buffer<triple, 2> cells(grid.data(), {6, 6});
    q.submit([&](sycl::handler &h) {
      h.fill(sycl::accessor(cells, h, sycl::range<2>(2, 5), sycl::id<2>(1, 1)), triple{1, 2, 3});
    });
  }
  for (int i = 0; i < 512; ++i) CHECK_EQ(numbers[i], i < 256 ? 1 : i - 255);
  for (int i = 0; i < 36; ++i) CHECK_EQ(grid[i][2], i >= 6 && i < 18 && i % 6 != 0 ? 3 : 0);
}

TEST_CASE("memory: a reduction, a stream and an assertion have what they need") {
  sycl::queue q(rethrow);
  sycl::buffer<int> sum(1);
  const auto run = [&](std::size_t limit) {
    q.submit([&](sycl::handler &h) {
      sycl::stream out(256, 64, h);
      const sycl::property::reduction::initialize_to_identity fresh;
      h.parallel_for(sycl::range<1>(100), sycl::reduction(sum, h, sycl::plus<>(), fresh),
                     [=](sycl::id<1> i, auto &total) {
                       assert(i < limit);
                       if (i == 7) out << "streamed " << i[0] << sycl::endl;
                       total += int(i[0]);
                     });
    });
    q.wait_and_throw();
  };
  CHECK_THROWS(sycl::errc::kernel, run(99));
  run(100);
  CHECK_EQ(sycl::host_accessor(sum)[0], 4950);
}

TEST_CASE("profiling: times are in order and on one clock") {
  namespace times = sycl::info::event_profiling;
  sycl::queue q(rethrow, {sycl::property::queue::enable_profiling()});
  std::vector<int> numbers(1 << 16);
  sycl::buffer<int> buffer(numbers);
  const auto mark = [&] {
    sycl::event task = q.submit([](sycl::handler &h) { h.host_task([] {}); });
    return task.get_profiling_info<times::command_end>();
  };
  std::uint64_t previous = 0;
  for (int round = 0; round < 5; ++round) {
    const std::uint64_t before = mark();
    const sycl::event event = add_indices(q, buffer);
    const std::uint64_t submit = event.get_profiling_info<times::command_submit>(),
                        start = event.get_profiling_info<times::command_start>(),
                        end = event.get_profiling_info<times::command_end>();
    CHECK(before <= submit && submit <= start && start < end && previous <= start);
    // The device's own clock is years away from the host's.
    CHECK(end < mark() + 10'000'000'000);
    previous = end;
  }
}

TEST_CASE("no clock: asking for times is refused with the reason") {
  const sycl::device device;
  const sycl::property::queue::enable_profiling timed;
  CHECK(!device.has(sycl::aspect::queue_profiling));
  CHECK_THROWS(sycl::errc::feature_not_supported, sycl::queue(device, timed));
  CHECK(mentions(message_of([&] { sycl::queue(device, timed); }), "CL_QUEUE_PROFILING_ENABLE"));
}

TEST_CASE("unusable: selectors skip the device, and others work") {
  for (const sycl::device &device : sycl::device::get_devices())
    CHECK(device.get_backend() != sycl::backend::opencl);
  sycl::queue q(rethrow);
  std::vector<int> numbers(9);
  sycl::buffer<int> buffer(numbers);
  add_indices(q, buffer);
  CHECK_EQ(sycl::host_accessor(buffer)[8], 8);
}

TEST_CASE("failure: the program hears of it or gets the right result") {
  const std::string message = message_of([] {
    sycl::queue q(rethrow, {sycl::property::queue::enable_profiling()});
    std::vector<int> numbers(9);
    sycl::buffer<int> buffer(numbers);
    add_indices(q, buffer);
    q.wait_and_throw();
    CHECK_EQ(sycl::host_accessor(buffer)[8], 8);
  });
  CHECK(mentions(message, expected().c_str()));
}

TEST_CASE("no generic: a pointer may be into either of two kinds of memory") {
  sycl::queue q(rethrow);
  int *shared = sycl::malloc_shared<int>(4, q);
  for (const int is_own : {0, 1}) {
    shared[0] = is_own, shared[1] = 2, shared[2] = 0;
    q.single_task([=] {
       int own[8] = {};
       (shared[0] ? own : shared)[shared[1]] = 7;
       shared[3] = own[shared[1]];
     }).wait_and_throw();
    CHECK_EQ(shared[2], is_own ? 0 : 7);
    CHECK_EQ(shared[3], is_own ? 7 : 0);
  }
  sycl::free(shared, q);
}

TEST_CASE("no generic: a table of pointers into two kinds of memory is refused with the reason") {
  sycl::queue q(rethrow);
  int *shared = sycl::malloc_shared<int>(2, q);
  const std::string message = message_of([&] {
    q.single_task([=] {
      int own[8] = {};
      int *volatile either[] = {own, shared};
      either[shared[0]][shared[1]] = 1;
      shared[0] = own[shared[1] / 2];
    });
  });
  CHECK(mentions(message, "no generic address space"));
  sycl::free(shared, q);
}

int main() { return check::run_cases(); }
