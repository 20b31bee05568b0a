// Ids, ranges, items and groups, in plain, nd-range and hierarchical kernels.
#include "kernel_check.hpp"

using sycl::id;
using sycl::range;

TEST_CASE("ids and ranges compute element by element") {
  check::on_host_and_device([](int &failed, int one) {
    id<3> i(one, 6, 8);
    const range r(2, 3, 4 * one);
    EXPECT(i + r == id(3, 9, 12) && i / r == id(0, 2, 2) && i % 4 == id(1, 2, 0));
    EXPECT(24 / r == range(12, 8, 6) && (r << 1u) == range(4, 6, 8) && r.size() == 24);
    EXPECT((i < 7) == id(1, 1, 0) && (i & 2L) == id(0, 2, 0) && (i && id(0, 1, 2)) == id(0, 1, 1));
    EXPECT(i++ == id(1, 6, 8) && --i == id(1, 6, 8) && (i *= i) == id(1, 36, 64));
    EXPECT(-i + i == id<3>() && i != id<3>(r) && range<2>().size() == 0);
    EXPECT(sycl::nd_range(r * 5, r).get_group_range() == range(5, 5, 5));
  });
}

TEST_CASE("a one-dimensional id or item mixes with any number") {
  enum { limit = 10 };
  check::shared_array<int> lines(limit, check::never_ran);
  check::queue()
      .parallel_for(range<1>(limit),
                    [line = lines.data()](sycl::item<1> item) {
                      int failed = 0;
                      const id<1> i = item;
                      const int n = i;
                      EXPECT(i == n && n == i && i == item && i != short(-1) && i < limit);
                      EXPECT(i + 1u == n + 1 && 2L * i == item * 2 && i + item == 2 * n);
                      EXPECT(i * 0.5f == n / 2.0f && 1.5 + i == n + 1.5 && i < n + 0.5);
                      EXPECT(line + i == &line[item] && (i % 2 ? 1 : 0) == n % 2);
                      EXPECT(sycl::sqrt(static_cast<float>(i * i)) == n);
                      line[i] = failed;
                    })
      .wait_and_throw();
  check::report(lines, __FILE__);
}

TEST_CASE("an item's linear id varies fastest in the last dimension and ignores the offset") {
  check::shared_array<id<3>> seen(2 * 3 * 5);
  check::queue()
      .submit([&](sycl::handler &h) {
        h.parallel_for(range(2, 3, 5), id(10, 20, 30), [out = seen.data()](sycl::item<3> item) {
          if (item.get_range() == range(2, 3, 5) && item.get_offset() == id(10, 20, 30))
            out[item.get_linear_id()] = item;
        });
      })
      .wait_and_throw();
  for (std::size_t i = 0; i < 30; ++i)
    CHECK(seen[i] == id(10 + i / 15, 20 + i / 5 % 3, 30 + i % 5));
}

TEST_CASE("an nd_item, its group and its sub-group agree") {
  const sycl::nd_range<3> space({4, 9, 14}, {2, 3, 7}, {1, 2, 3});
  check::in_groups(space, [=](int &failed, sycl::nd_item<3> item) {
    const std::size_t linear = item.get_global_linear_id();
    const id<3> point(linear / (9 * 14), linear / 14 % 9, linear % 14), size(2, 3, 7);
    const id<3> local = point % size, group_id = point / size;
    const auto g = item.get_group();
    EXPECT(item.get_nd_range() == space && item.get_global_id() == point + id(1, 2, 3));
    EXPECT(item.get_local_id() == local && g.get_group_id() == group_id);
    EXPECT(item.get_group_range() == range(2, 3, 2) && g.get_local_linear_range() == 42);
    EXPECT(item.get_local_linear_id() == (local[0] * 3 + local[1]) * 7 + local[2]);
    EXPECT(item.get_group_linear_id() == (group_id[0] * 3 + group_id[1]) * 2 + group_id[2]);
    EXPECT(g.leader() == (local == id<3>()));
    const int varying = linear % 3;
    EXPECT(item.get_group(varying) == group_id[varying]);

    const auto sub = item.get_sub_group();
    const std::size_t width = sub.get_max_local_range()[0], first = sub.get_group_id() * width;
    EXPECT(first + sub.get_local_id() == item.get_local_linear_id());
    EXPECT(sub.get_local_range() == std::min(width, 42 - first));
    EXPECT(sub.get_group_linear_range() == (42 + width - 1) / width);
  });
}

TEST_CASE("private_memory and group variables last from one phase to the next") {
  struct counter {
    int value = 100;
  };
  check::shared_array<int> results(6 * 20);
  check::queue()
      .submit([&](sycl::handler &h) {
        h.parallel_for_work_group(
            range(2, 4), range(3, 5), [out = results.data()](sycl::group<2> g) {
              int shared[3][5];
              sycl::private_memory<int, 2> own(g);
              sycl::private_memory<counter, 2> visits(g);
              g.parallel_for_work_item([&](sycl::h_item<2> item) {
                own(item) = item.get_global().get_linear_id();
                shared[item.get_local_id(0)][item.get_local_id(1)] =
                    item.get_local().get_linear_id();
              });
              // Twice as many logical work-items as physical ones.
              g.parallel_for_work_item(range(6, 5), [&](sycl::h_item<2> item) {
                visits(item).value +=
                    item.get_logical_local_id(0) % 3 == item.get_physical_local_id(0);
              });
              g.parallel_for_work_item([&](sycl::h_item<2> item) {
                out[own(item)] = 1000 * visits(item).value +
                                 shared[2 - item.get_local_id(0)][4 - item.get_local_id(1)];
              });
            });
      })
      .wait_and_throw();
  for (int i = 0; i < 6 * 20; ++i) CHECK_EQ(results[i], 102'000 + 14 - (i / 20 % 3 * 5 + i % 5));
}

template <int D> std::size_t linearize(const id<D> &point, const range<D> &) { return point[0]; }
template <class Group> int participants(const Group &) { return -1; }

TEST_CASE("a program's own functions do not meet those of the headers") {
  check::in_groups(sycl::nd_range<2>({2, 2}, {1, 2}), [](int &failed, sycl::nd_item<2> item) {
    EXPECT(linearize(id(1, 1), item.get_global_range()) == 1);
    EXPECT(participants(item.get_group()) == -1);
  });
}

int main() { return check::run_cases(); }
