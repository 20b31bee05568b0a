// Large launches, which run code that is specialised on their arguments, and on a GPU several
// work-items in each thread. Every variant must give what the host computes.
#include "kernel_check.hpp"

#include <numeric>

namespace {

using check::shared_array;
using std::size_t;

// Enough work-items for the coarse entry on the largest GPU.
constexpr size_t large = 1 << 20;

// An array of values without a pattern, and room for a launch to start late or to overrun.
struct numbers : shared_array<unsigned> {
  explicit numbers(unsigned seed) : shared_array(large + large / 8) {
    for (unsigned &value : *this) value = (seed = seed * 1664525u + 1013904223u) >> 8;
  }
  std::vector<unsigned> copy() const { return {begin(), end()}; }
};

// Runs `body(x, y, z, i)` over a range on the device and on the host, and compares all the memory.
// `place` picks the three pointers, given three arrays.
template <class Place, class Body> void compare(size_t n, Place place, Body body) {
  const numbers a(1), b(2), c(3);
  auto want_a = a.copy(), want_b = b.copy(), want_c = c.copy();
  const std::array<unsigned *, 3> host = place(want_a.data(), want_b.data(), want_c.data());
  for (size_t i = 0; i < n; ++i) body(host[0], host[1], host[2], i);

  const std::array<unsigned *, 3> at = place(a.data(), b.data(), c.data());
  check::queue().parallel_for(n, [=](size_t i) { body(at[0], at[1], at[2], i); }).wait();
  CHECK(a.copy() == want_a && b.copy() == want_b && c.copy() == want_c);
}

// Gives each of the three pointers an array and an offset.
struct placement {
  std::array<int, 3> array, offset;
  std::array<unsigned *, 3> operator()(unsigned *a, unsigned *b, unsigned *c) const {
    unsigned *const all[] = {a, b, c};
    return {all[array[0]] + offset[0], all[array[1]] + offset[1], all[array[2]] + offset[2]};
  }
};

constexpr placement apart{{0, 1, 2}, {0, 0, 0}};

} // namespace

TEST_CASE("one kernel is right for every tail, alignment and overlap, in any order") {
  const auto body = [](unsigned *x, unsigned *y, unsigned *z, size_t i) {
    x[i] = y[i] + 1;
    x[i] = x[i] * 3 + z[i];
  };
  compare(large, apart, body);
  compare(large + 131, apart, body);
  compare(large, placement{{0, 1, 0}, {0, 0, 0}}, body);
  compare(large + 2, placement{{0, 1, 2}, {1, 4, 3}}, body);
  compare(large, placement{{0, 0, 0}, {0, 0, 0}}, body);
  compare(77, apart, body);
  compare(large, apart, body);
}

TEST_CASE("a pointer past the end of an allocation still belongs to it") {
  const shared_array<unsigned> first(large, 1), second(large, 0);
  unsigned *begin = first.data(), *end = first.end(), *out = second.data();
  check::queue()
      .parallel_for(large,
                    [=](size_t i) {
                      const unsigned before = *(end - large + i);
                      begin[i] = 5;
                      out[i] = before + *(end - large + i);
                    })
      .wait();
  CHECK_EQ(std::count(second.begin(), second.end(), 6u), large);
}

TEST_CASE("work-items of a thread may take different branches") {
  const size_t width = 300, limit = large - 3;
  compare(large + 5, apart, [=](unsigned *x, unsigned *y, unsigned *z, size_t i) {
    if (i >= limit) return;
    unsigned sum = y[i];
    if (sum % 3 == 0) {
      for (size_t k = 0; k < width / 100; ++k) sum = sum * 5 + z[k];
      y[i] = 0;
    } else if (sum % 3 == 1) {
      sum += z[i];
    }
    x[i] = sum;
    if (i % width != 0) x[i] += z[i - 1];
  });
}

TEST_CASE("work-items of a thread may leave a loop at different times") {
  compare(large + 3, apart, [](unsigned *x, unsigned *y, unsigned *z, size_t i) {
    unsigned steps = 0, sum = y[i];
    for (; steps < y[i] % 7; ++steps) {
      sum = sum * 3 + z[steps];
      if (sum % 5 == 0) break;
    }
    x[i] = sum + steps;
  });
}

TEST_CASE("short private arrays take indices that come from data") {
  compare(large, apart, [](unsigned *x, unsigned *y, unsigned *z, size_t i) {
    unsigned counts[2][2] = {{1, 2}, {3, 4}};
    unsigned char bytes[11] = {};
    for (unsigned k = 0; k < 3; ++k) {
      counts[y[i] >> k & 1][z[i] >> k & 1] += 5;
      bytes[(y[i] >> k) % 11] += counts[k % 2][x[i] % 2];
    }
    x[i] = counts[z[i] % 2][1] * 256 + bytes[y[i] % 11];
  });
}

TEST_CASE("groups that only number their work-items give each its ids, row and column") {
  const numbers in(10), out(11);
  for (const auto &[size, width, n] : {std::array<int, 3>{256, 1000, large - 4},
                                       {1024, 1001, large - 5},
                                       {100, 64, large / 100 * 100}}) {
    const auto value = [from = in.data(), width = width](int i, int group, int local) {
      const int row = i / width, column = i % width;
      return from[row * width + (column + 4) % width] + (column > 0 ? from[i - 1] : 0) +
             from[column] * row + group * 7 + local;
    };
    auto want = out.copy();
    for (int i = 0; i < n; ++i) want[i] = value(i, i / size, i % size);
    check::queue()
        .parallel_for(sycl::nd_range<1>((n + size - 1) / size * size, size),
                      [=, n = n, to = out.data()](sycl::nd_item<1> item) {
                        const int i = item.get_global_id(0);
                        if (i < n) to[i] = value(i, item.get_group(0), item.get_local_id(0));
                      })
        .wait();
    CHECK(out.copy() == want);
  }
}

TEST_CASE("atomic updates all arrive, whichever work-items of a sub-group share an address") {
  constexpr size_t n = large / 4 + 7, row = 48;
  const shared_array<float> sums(n / row + 2, 0);
  const shared_array<unsigned> highest(n / row + 1, 0);
  std::vector<float> want(n / row + 2);
  for (size_t i = 0; i < n; ++i) want[i / row] += i % 5, want.back() += i % 3 == 0;
  check::queue()
      .parallel_for(
          n,
          [sums = sums.data(), highest = highest.data()](size_t i) {
            const auto shared = [](auto &value) {
              return sycl::atomic_ref<std::decay_t<decltype(value)>, sycl::memory_order::relaxed,
                                      sycl::memory_scope::device>(value);
            };
            shared(sums[i / row]) += float(i % 5);
            if (i % 3 == 0) shared(sums[n / row + 1]) += 1.0f;
            shared(highest[i / row]).fetch_max(i);
          })
      .wait();
  CHECK(std::equal(want.begin(), want.end(), sums.begin()));
  for (size_t k = 0; k <= n / row; ++k) CHECK_EQ(highest[k], std::min(n, (k + 1) * row) - 1);
}

TEST_CASE("the last atomic updates of many groups all arrive, also where only some make them") {
  constexpr size_t width = 256, groups = 4 * large / width + 3;
  using counter =
      sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  const numbers values(4);
  const shared_array<unsigned> sums(width + 1);
  std::fill(sums.begin(), sums.end(), 0);
  std::vector<unsigned> want(width + 1);
  for (size_t i = 0; i < groups * width; ++i) {
    const unsigned value = values[i % large];
    want[i % width] += value;
    want[width] += value % 1024 == 7;
  }

  const unsigned *in = values.data();
  unsigned *out = sums.data();
  const auto add = [=](sycl::nd_item<1> item) {
    const unsigned value = in[item.get_global_id(0) % large];
    sycl::group_barrier(item.get_group());
    counter{out[item.get_local_id(0)]} += value;
    if (value % 1024 == 7) counter{out[width]} += 1;
  };
  check::queue().parallel_for(sycl::nd_range<1>{groups * width, width}, add).wait();
  CHECK(std::equal(want.begin(), want.end(), sums.begin()));
}

TEST_CASE("a stencil reaches the edges of rows and columns of any length") {
  const numbers in(4), out(5);
  for (const sycl::range<2> size : {sycl::range<2>(1024, 1024), {1027, 1031}, {16, 65537}}) {
    const auto point = [from = in.data(), size](size_t y, size_t x) {
      const unsigned *at = from + y * size[1] + x;
      if (y == 0 || x == 0 || y == size[0] - 1 || x == size[1] - 1) return *at;
      return *(at - size[1]) + 2 * at[size[1]] + 3 * at[-1] + 5 * at[1];
    };
    auto want = out.copy();
    for (size_t i = 0; i < size.size(); ++i) want[i] = point(i / size[1], i % size[1]);
    check::queue()
        .parallel_for(size,
                      [=, to = out.data()](sycl::item<2> item) {
                        to[item.get_linear_id()] = point(item[0], item[1]);
                      })
        .wait();
    CHECK(out.copy() == want);
  }
}

TEST_CASE("collectives and local memory work for many groups, and past the cap on variants") {
  const numbers in(6), out(7);
  for (const size_t size : {256, 1024, 128, 96, 33, 384, 1, 64, 32, 512, 200}) {
    const size_t n = (size > 64 ? large : large / 64) / size * size;
    auto want = out.copy();
    for (size_t first = 0; first < n; first += size) {
      const unsigned *own = in.data() + first, most = *std::max_element(own, own + size);
      std::partial_sum(own, own + size, &want[first]);
      for (size_t k = 0; k < size; ++k) want[first + k] += most + own[size - 1 - k] * own[size / 2];
    }
    check::queue()
        .submit([&](sycl::handler &h) {
          const sycl::local_accessor<unsigned> local(size, h);
          h.parallel_for(sycl::nd_range<1>(n, size), [=, from = in.data(),
                                                      to = out.data()](sycl::nd_item<1> item) {
            const auto group = item.get_group();
            const size_t i = item.get_global_id(0), k = item.get_local_id(0);
            local[k] = from[i];
            const unsigned sum = sycl::inclusive_scan_over_group(group, from[i], sycl::plus<>());
            const float most = sycl::reduce_over_group(group, float(from[i]), sycl::maximum<>());
            to[i] = sum + unsigned(most) +
                    local[size - 1 - k] * sycl::group_broadcast(group, from[i], size / 2);
          });
        })
        .wait();
    CHECK(out.copy() == want);
  }
}

TEST_CASE("a long joint scan gives every prefix, in place") {
  const numbers values(8);
  for (const size_t size : {256, 50}) {
    constexpr size_t n = 10007;
    auto want = values.copy();
    std::inclusive_scan(want.begin(), want.begin() + n, want.begin());
    std::exclusive_scan(want.begin(), want.begin() + n, want.begin(), 7u);
    check::queue()
        .parallel_for(sycl::nd_range<1>(size, size),
                      [first = values.data()](sycl::nd_item<1> item) {
                        sycl::joint_inclusive_scan(item.get_group(), first, first + n, first,
                                                   sycl::plus<>());
                        sycl::joint_exclusive_scan(item.get_group(), first, first + n, first, 7u,
                                                   sycl::plus<>());
                      })
        .wait();
    CHECK(values.copy() == want);
  }
}

TEST_CASE("the phases of a hierarchical kernel share the group's variables, which change once") {
  const numbers in(9);
  const shared_array<unsigned> out(large);
  for (const sycl::range<2> size : {sycl::range<2>(4, 32), {3, 5}}) {
    constexpr size_t groups = 50;
    const size_t items = size.size();
    std::fill(out.begin(), out.end(), 0);
    check::queue()
        .submit([&](sycl::handler &h) {
          h.parallel_for_work_group(
              sycl::range<2>(groups, 1), size,
              [=, from = in.data(), to = out.data()](sycl::group<2> group) {
                unsigned values[128];
                sycl::private_memory<unsigned, 2> visits(group);
                group.parallel_for_work_item([&](sycl::h_item<2> item) {
                  const size_t k = item.get_local().get_linear_id();
                  unsigned own[4] = {1, 2, 3, 4};
                  own[k % 4] = from[group[0] * items + k];
                  values[k] = own[k % 4] + own[(k + 1) % 4];
                  visits(item) = 0;
                });
                group.parallel_for_work_item(size * 2,
                                             [&](sycl::h_item<2> item) { ++visits(item); });
                for (size_t round = 0; round < 3; ++round) values[0] += values[items - 1];
                group.parallel_for_work_item([&](sycl::h_item<2> item) {
                  to[groups + group[0] * items + item.get_local().get_linear_id()] =
                      values[0] + visits(item);
                });
                ++to[group[0]];
              });
        })
        .wait();
    std::vector<unsigned> want(large);
    std::fill_n(want.begin(), groups, 1);
    for (size_t group = 0; group < groups; ++group) {
      const unsigned first = in[group * items] + 2,
                     last = in[group * items + items - 1] + items % 4 + 1;
      std::fill_n(&want[groups + group * items], items, first + 3 * last + 4);
    }
    CHECK(std::equal(want.begin(), want.end(), out.begin()));
  }
}

TEST_CASE("a scalar that one work-item sets in a phase reaches the whole group") {
  const numbers in(10);
  const shared_array<unsigned> out(64);
  check::queue()
      .submit([&](sycl::handler &h) {
        h.parallel_for_work_group(sycl::range<1>(1), sycl::range<1>(64),
                                  [from = in.data(), to = out.data()](sycl::group<1> group) {
                                    unsigned picked = 0;
                                    group.parallel_for_work_item([&](sycl::h_item<1> item) {
                                      if (item.get_local_id(0) == 40) picked = from[40];
                                    });
                                    group.parallel_for_work_item([&](sycl::h_item<1> item) {
                                      to[item.get_local_id(0)] = picked;
                                    });
                                  });
      })
      .wait();
  CHECK_EQ(std::count(out.begin(), out.end(), in[40]), 64);
}

TEST_CASE("two accessors to one buffer see each other's writes") {
  sycl::buffer<int> first{large}, second{large};
  for (sycl::buffer<int> *other : {&second, &first}) {
    check::queue().submit([&](sycl::handler &h) {
      const sycl::accessor x(first, h), y(*other, h);
      h.parallel_for(large, [=](sycl::id<1> i) {
        x[i] = 1;
        y[i] = 2;
        x[i] += 10;
      });
    });
    const sycl::host_accessor got(first);
    CHECK_EQ(std::count(got.begin(), got.end(), other == &first ? 12 : 11), large);
  }
}

TEST_CASE("a long chain of different small kernels runs each once, in order") {
  constexpr unsigned width = 64, rounds = 600;
  const auto mixed = [](unsigned state, unsigned by) { return state * 31 + by; };
  sycl::queue q{sycl::property::queue::in_order{}};
  unsigned *state = sycl::malloc_device<unsigned>(width, q);
  std::vector<unsigned> expected(width), actual(width);
  q.fill(state, 0u, width);
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned count = round % width + 1;
    q.parallel_for(count, [=](sycl::id<1> i) { state[i] = mixed(state[i], round); });
    for (unsigned i = 0; i < count; ++i) expected[i] = mixed(expected[i], round);
    if (round % 3 == 0) continue;
    q.submit([&](sycl::handler &h) {
      sycl::local_accessor<unsigned> copy(width, h);
      h.parallel_for(sycl::nd_range<1>(width, width), [=](sycl::nd_item<1> item) {
        const std::size_t i = item.get_local_id(0);
        copy[i] = state[i];
        sycl::group_barrier(item.get_group());
        state[i] = copy[(i + 1) % width];
      });
    });
    std::rotate(expected.begin(), expected.begin() + 1, expected.end());
  }
  q.copy(state, actual.data(), width).wait();
  CHECK(actual == expected);
  sycl::free(state, q);
}

TEST_CASE("short copies keep their places among kernels, however many there have been") {
  sycl::queue q(check::queue().get_device(), sycl::property::queue::in_order{});
  int *const cell = sycl::malloc_device<int>(1, q);
  int carried = 0, in_buffer = 0;
  for (int round = 0; round < 100; ++round) {
    q.copy(&carried, cell, 1);
    q.single_task([=] { *cell += round; });
    q.copy(cell, &carried, 1);
    sycl::buffer<int> buffer{&in_buffer, 1};
    q.submit([&](sycl::handler &h) {
      h.single_task([=, sum = sycl::accessor{buffer, h}] { sum[0] += *cell; });
    });
  }
  q.wait();
  CHECK(carried == 4950 && in_buffer == 166650);
  sycl::free(cell, q);
}

// A GPU starts such loads before the stores of earlier rounds.
TEST_CASE("a loop in a small launch reads what its earlier rounds have written") {
  constexpr size_t items = 64, row = 256;
  const numbers data(1);
  auto want = data.copy();
  const auto walk = [](auto *to, const unsigned *from, size_t item, int rounds) {
    to += item * row * sizeof *from / sizeof *to, from += item * row;
    for (int k = 0; k < rounds; ++k) to[k] = from[k] * 3 + 1;
  };
  const auto run = [&](auto element, int shift, int rounds) {
    const auto moved = [=](unsigned *all) {
      return reinterpret_cast<decltype(element) *>(all + 8) + shift;
    };
    for (size_t item = 0; item < items; ++item)
      walk(moved(want.data()), want.data() + 8, item, rounds);
    const auto kernel = [=, to = moved(data.data()), from = data.data() + 8](sycl::nd_item<1> at) {
      walk(to, from, at.get_global_id(0), rounds);
    };
    check::queue().parallel_for(sycl::nd_range<1>(items, 32), kernel).wait();
  };
  for (const int rounds : {1, 9, 36, 77})
    for (const int shift : {-3, 0, 1, 5, 31, 100})
      run(0u, shift, rounds), run(std::uint8_t{}, shift, rounds);
  CHECK(data.copy() == want);
}

// On a GPU, each may start while the one before it runs.
TEST_CASE("each of a chain of small launches sees all of the one before") {
  sycl::queue q(check::queue().get_device(), sycl::property::queue::in_order{});
  for (const size_t n : {256, 8192}) {
    constexpr unsigned links = 600;
    const shared_array<unsigned> even(n, 0), odd(n, 0);
    unsigned *from = even.data(), *to = odd.data();
    for (unsigned link = 0; link < links; ++link, std::swap(from, to))
      q.parallel_for(sycl::nd_range<1>(n, 64), [=](sycl::nd_item<1> item) {
        const size_t i = item.get_global_id(0);
        to[i] = std::min(from[n - 1 - i], from[(i + 64) % n]) + 1;
      });
    q.wait();
    CHECK(std::all_of(even.begin(), even.end(), [](unsigned value) { return value == links; }));
  }
}

int main() { return check::run_cases(); }
