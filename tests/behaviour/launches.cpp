// The ways to launch a kernel, and what its function may be and take.
#include <sycl/sycl.hpp>

#include "check.hpp"

using sycl::id;
using sycl::range;

// Shared counters that start at zero.
struct counters {
  sycl::queue q;
  std::size_t size;
  int *data;

  explicit counters(std::size_t n) : size(n), data(sycl::malloc_shared<int>(n, q)) {
    std::fill_n(data, n, 0);
  }
  ~counters() { sycl::free(data, q); }

  template <class Expected> void check(Expected expected) {
    q.wait_and_throw();
    for (std::size_t i = 0; i < size; ++i) CHECK_EQ(data[i], expected(int(i)));
  }
};

TEST_CASE("a one-dimensional kernel takes an item, an id, an integer or auto") {
  counters c(67);
  int *p = c.data;
  c.q.parallel_for(67, [=](sycl::item<1> i) { p[i] += int(i.get_range(0)); }).wait();
  c.q.parallel_for({67}, [=](const id<1> &i) { p[i] += 100; }).wait();
  c.q.parallel_for(range(67), [=](int i) { p[i] += i; }).wait();
  c.q.parallel_for(c.size, [=](auto i) { p[i] += int(i.get_linear_id()); }).wait();
  c.q.parallel_for(67u, [=](sycl::item<1, false> i) { p[i] += 1000; });
  c.check([](int i) { return 1167 + 2 * i; });
}

TEST_CASE("the number of dimensions may follow a kernel's name") {
  counters c(6);
  const auto add = [p = c.data](sycl::item<2> i) { p[i.get_linear_id()] += 1; };
  c.q.parallel_for<class from_queue, 2>(range(2, 3), add).wait();
  c.q.submit([&](sycl::handler &h) { h.parallel_for<class from_handler, 2>({3, 2}, add); });
  c.check([](int) { return 2; });
}

TEST_CASE("a braced list is a range, whose last dimension varies fastest") {
  counters c(3 * 5 * 7);
  int *p = c.data;
  c.q.parallel_for({15, 7}, [=](id<2> i) { p[i[0] * 7 + i[1]] += int(i[1]); }).wait();
  c.q.submit([&](sycl::handler &h) {
    h.parallel_for<class cube>({3, 5, 7}, [=](auto i) { p[i.get_linear_id()] += 10 * int(i[0]); });
  });
  c.check([](int i) { return i % 7 + i / 35 * 10; });
}

TEST_CASE("an offset moves the ids of a range and of an nd-range") {
  counters c(8 * 8);
  int *p = c.data;
  c.q.submit([&](sycl::handler &h) {
       h.parallel_for(range(2, 3), id(1, 4),
                      [=](sycl::item<2> i) { p[i[0] * 8 + i[1]] += int(i.get_offset()[1]); });
     })
      .wait();
  const auto mark = [=](sycl::nd_item<1> item) { p[item.get_global_id(0)] += 100; };
  c.q.parallel_for(sycl::nd_range<1>(8, 4), mark).wait();
  c.q.parallel_for(sycl::nd_range<1>(8, 4, 56), mark);
  c.check([](int i) {
    if (i < 8 || i >= 56) return 100;
    return i < 24 && i % 8 >= 4 && i % 8 < 7 ? 4 : 0;
  });
}

struct any_dimensions {
  int *p;
  template <int Dims> void operator()(sycl::item<Dims> i) const { p[i.get_linear_id()] += Dims; }
};

TEST_CASE("one function object serves several unnamed kernels") {
  counters c(6);
  c.q.parallel_for(6, any_dimensions{c.data}).wait();
  c.q.parallel_for({2, 3}, any_dimensions{c.data});
  c.check([](int) { return 3; });
}

TEST_CASE("a hierarchical kernel visits each logical work-item once") {
  counters c(2 * 3 * 4 * 5);
  int *p = c.data;
  c.q.submit([&](sycl::handler &h) {
       h.parallel_for_work_group(range(2, 3), range(4, 5), [=](sycl::group<2> group) {
         const int base = int(group.get_local_linear_range());
         group.parallel_for_work_item([&](sycl::h_item<2> item) {
           p[item.get_global_id(0) * 15 + item.get_global_id(1)] += base;
         });
       });
     })
      .wait();
  c.q.submit([&](sycl::handler &h) {
    h.parallel_for_work_group(range(4), [=](auto group) {
      group.parallel_for_work_item(range(30), [&](sycl::h_item<1> item) {
        p[group.get_group_id(0) * 30 + item.get_logical_local_id(0)] += 1;
      });
    });
  });
  c.check([](int) { return 21; });
}

TEST_CASE("a closure is copied at submission, whatever its size and alignment") {
  struct alignas(64) table {
    int values[700];
  } captured;
  std::iota(captured.values, captured.values + 700, 0);
  std::tuple<char, int> not_trivial{'a', 5};
  counters c(700);
  int *p = c.data;
  c.q.parallel_for(700, [=](id<1> i) { p[i] = captured.values[i] + std::get<1>(not_trivial); });
  captured = {};
  not_trivial = {};
  c.check([](int i) { return i + 5; });
}

int device_or_host() {
  if (sycl::ext::falx::is_device()) return 1;
  return std::stoi(std::string(2, '2'));
}

TEST_CASE("is_device hides host code from a kernel") {
  counters c(1);
  int *p = c.data;
  c.q.single_task([=] { *p = device_or_host(); });
  c.check([](int) { return 1; });
  CHECK_EQ(device_or_host(), 22);
}

int main() { return check::run_cases(); }
