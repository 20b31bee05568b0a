// What the Vulkan back end does in a way of its own. It uses no host or shared USM, so that it also
// runs on a device that lacks those.
#include "../behaviour/check.hpp"

#include <sycl/sycl.hpp>

#include <array>
#include <cassert>
#include <cmath>
#include <numeric>
#include <random>

namespace {

void rethrow(sycl::exception_list errors) {
  for (const auto &error : errors) std::rethrow_exception(error);
}

sycl::queue &queue() {
  static sycl::queue shared{rethrow, sycl::property::queue::in_order()};
  return shared;
}

template <class T> struct device_array {
  explicit device_array(const std::vector<T> &values)
      : size(values.size()), data(sycl::malloc_device<T>(size, queue())) {
    queue().copy(values.data(), data, size).wait();
  }
  device_array(const device_array &) = delete;
  ~device_array() { sycl::free(data, queue()); }

  std::vector<T> read() const {
    std::vector<T> values(size);
    queue().copy(data, values.data(), size).wait_and_throw();
    return values;
  }

  std::size_t size;
  T *data;
};

template <class T, class Bits> void check_arithmetic() {
  using Case = std::array<T, 3>;
  std::mt19937_64 random(23);
  const auto any = [&] { return sycl::bit_cast<T>(Bits(random())); };
  const auto plain = [&] { return T(std::uniform_real_distribution<>(-4, 4)(random)); };
  const T special[] = {0,
                       -T(0),
                       1,
                       INFINITY,
                       -INFINITY,
                       NAN,
                       std::numeric_limits<T>::max(),
                       std::numeric_limits<T>::min()};
  std::vector<Case> cases;
  for (int i = 0; i < 512; ++i)
    cases.push_back({special[i % 8], special[i / 8 % 8], special[i / 64]});
  for (int i = 0; i < 3000; ++i) {
    const T x = plain(), y = plain(), whole = T(random() % 1000 + 1);
    cases.insert(
        cases.end(),
        {{any(), any(), any()}, {x, y, plain()}, {x, y, -(x * y)}, {whole * T(i), whole, 0}});
  }
  const device_array<Case> all(cases);
  queue().parallel_for(cases.size(), [all = all.data](sycl::id<1> i) {
    const auto [x, y, z] = all[i];
    all[i] = {sycl::fma(x, y, z), x / y, sycl::sqrt(x)};
  });
  const auto results = all.read();
  const auto is_subnormal = [](T x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  int near_misses = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto [x, y, z] = cases[i];
    const Case wanted{std::fma(x, y, z), x / y, std::sqrt(x)};
    for (int k = 0; k < 3; ++k) {
      const T got = results[i][k];
      if (is_subnormal(x) || is_subnormal(y) || is_subnormal(z) || is_subnormal(wanted[k]))
        continue;
      if (std::isnan(wanted[k]) ? std::isnan(got)
                                : sycl::bit_cast<Bits>(got) == sycl::bit_cast<Bits>(wanted[k]))
        continue;
      // Only a quotient or a root that is not exact may be the neighbour of the right one.
      const bool is_whole = i >= 512 && i % 4 == 3 && k == 1;
      if (k != 0 && !is_whole && wanted[k] != 0 && std::nextafter(got, wanted[k]) == wanted[k])
        ++near_misses;
      else
        check::fail(__FILE__, __LINE__,
                    "operation " + check::show(k) + " of " + check::show(x) + " and " +
                        check::show(y) + " gives " + check::show(got));
    }
  }
  CHECK(near_misses < 100);
}

template <int Depth> [[gnu::always_inline]] int walk(const volatile int *steps, int sum) {
  if constexpr (Depth == 0)
    return sum;
  else
    return steps[Depth] < sum ? -Depth : walk<Depth - 1>(steps, sum + steps[0]);
}

} // namespace

TEST_CASE("fma is exact in float, and quotients and roots nearly always") {
  check_arithmetic<float, std::uint32_t>();
}
TEST_CASE("fma is exact in double, and so on") { check_arithmetic<double, std::uint64_t>(); }

TEST_CASE("a kernel follows pointers that the host has stored, and the host those that it stores") {
  struct node {
    node *next;
    int value;
  };
  const device_array<node> nodes{std::vector<node>(100)};
  std::vector<node> list;
  for (int i = 0; i < 100; ++i) list.push_back({i == 99 ? nullptr : nodes.data + i + 1, i});
  queue().copy(list.data(), nodes.data, 100);
  queue().single_task([head = nodes.data] {
    node *last = head;
    while (last->next) last = last->next, head->value += last->value;
    last->next = head;
  });
  list = nodes.read();
  CHECK_EQ(list[0].value, 4950);
  CHECK(list[99].next == nodes.data);
}

TEST_CASE("only a device that maps memory at its pointers has shared USM") {
  const char *mode = std::getenv("SHIM_MODE");
  const bool is_mapped = !mode || mode != std::string("apart");
  CHECK_EQ(queue().get_device().has(sycl::aspect::usm_shared_allocations), is_mapped);
  if (!is_mapped)
    CHECK_THROWS(sycl::errc::feature_not_supported, sycl::malloc_shared<int>(1, queue()));
}

TEST_CASE("launches that may overlap still wait for those that they depend on") {
  constexpr int count = 300;
  const auto churn = [](unsigned x, int rounds) {
    for (int round = 0; round < rounds; ++round) x = (x ^ x >> 9) * 2654435761u + 1;
    return x;
  };
  sycl::queue unordered(queue().get_context(), queue().get_device(), rethrow);
  std::vector<unsigned> wanted(count);
  const device_array<unsigned> cells(wanted);
  std::vector<sycl::event> events(1);
  std::mt19937 random(5);
  for (int own = 1; own < count; ++own) {
    const int one = random() % own, other = own - 1 - random() % std::min(own, 6);
    const int rounds = random() % 3 == 0 ? 20'000 : 1;
    wanted[own] = churn(wanted[one] + 3 * wanted[other], rounds);
    events.push_back(unordered.single_task({events[one], events[other]}, [=, at = cells.data] {
      at[own] = churn(at[one] + 3 * at[other], rounds);
    }));
  }
  unordered.wait_and_throw();
  CHECK(cells.read() == wanted);
}

TEST_CASE("a failed assertion reaches the host") {
  const device_array<int> zeros{std::vector<int>(9)};
  CHECK_THROWS(
      sycl::errc::kernel,
      queue()
          .parallel_for(9, [at = zeros.data](sycl::id<1> i) { assert(at[i] != 0 || i != 7); })
          .wait_and_throw());
}

TEST_CASE("a launch has more work-groups along each axis than one dispatch takes") {
  constexpr std::size_t many = 70'000;
  const device_array<unsigned> seen{std::vector<unsigned>(many)};
  for (int long_one = 0; long_one < 3; ++long_one) {
    sycl::range<3> size{1, 1, 1};
    size[long_one] = many;
    queue().parallel_for(sycl::nd_range<3>(size, {1, 1, 1}),
                         [=, at = seen.data](sycl::nd_item<3> item) {
                           at[item.get_global_id(long_one)] += item.get_group_linear_id();
                         });
  }
  const auto counts = seen.read();
  for (std::size_t i = 0; i < many; ++i) CHECK_EQ(counts[i], 3 * i);
}

TEST_CASE(
    "a closure that is too large for push constants is read at fixed places and at computed ones") {
  std::array<long, 20'000> table;
  std::iota(table.begin(), table.end(), 5);
  const device_array<long> sums{std::vector<long>(3)};
  queue().parallel_for(3, [=, at = sums.data](sycl::id<1> i) {
    at[i] = table[9000 * i];
#pragma unroll
    for (int k = 0; k < 60; ++k) at[i] += table[k];
  });
  CHECK(sums.read() == std::vector<long>{2075, 11075, 20075});
}

TEST_CASE("bytes, words and atomics of both sizes share local memory") {
  const device_array<std::uint64_t> out{std::vector<std::uint64_t>(4)};
  queue().submit([&](sycl::handler &h) {
    struct cells {
      std::uint64_t wide;
      unsigned narrow;
      float real;
      unsigned char bytes[64];
    };
    const sycl::local_accessor<cells> local(1, h);
    h.parallel_for(sycl::nd_range<1>(64, 64), [=, at = out.data](sycl::nd_item<1> item) {
      const auto add = [](auto &cell, auto term) {
        sycl::atomic_ref<decltype(term), sycl::memory_order::relaxed,
                         sycl::memory_scope::work_group>{cell} += term;
      };
      cells &all = local[0];
      const unsigned own = item.get_local_id(0);
      if (own == 0) all.wide = all.narrow = all.real = 0;
      sycl::group_barrier(item.get_group());
      all.bytes[own] = own;
      add(all.wide, std::uint64_t{1} << 32), add(all.narrow, own), add(all.real, 0.5f);
      sycl::group_barrier(item.get_group());
      if (own != 0) return;
      at[0] = all.wide, at[1] = all.narrow, at[2] = all.real;
      at[3] = std::accumulate(all.bytes, all.bytes + 64, 0);
    });
  });
  CHECK(out.read() == std::vector<std::uint64_t>{1ull << 38, 2016, 32, 2016});
}

TEST_CASE("an atomic operation finds out whether its object is private, local or global") {
  const device_array<int> out{std::vector<int>(7)};
  queue().submit([&](sycl::handler &h) {
    const sycl::local_accessor<int> local(1, h);
    h.parallel_for(sycl::nd_range<1>(6, 6), [=, at = out.data](sycl::nd_item<1> item) {
      const int id = item.get_local_id(0);
      int own = 0, *homes[] = {&own, &local[0], at + 6};
      if (id == 0) local[0] = 0;
      sycl::group_barrier(item.get_group());
      sycl::atomic_ref<int, sycl::memory_order::seq_cst, sycl::memory_scope::device>{*homes[id % 3]}
          .fetch_max(id + 1);
      sycl::group_barrier(item.get_group());
      at[id] = *homes[id % 3];
    });
  });
  CHECK(out.read() == std::vector<int>{1, 5, 6, 4, 5, 6, 6});
}

TEST_CASE("branches nest a hundred deep") {
  const device_array<int> steps{[] {
    std::vector<int> all(101, 120);
    all[0] = 1;
    return all;
  }()};
  const device_array<int> ends{std::vector<int>(40)};
  queue().parallel_for(
      40, [from = steps.data, to = ends.data](sycl::id<1> i) { to[i] = walk<100>(from, i); });
  const auto got = ends.read(), on_host = steps.read();
  for (int i = 0; i < 40; ++i) CHECK_EQ(got[i], walk<100>(on_host.data(), i));
}

TEST_CASE("long copies and fills go through many stages") {
  std::vector<std::array<char, 3>> wanted(4'000'001);
  for (std::size_t i = 0; i < wanted.size(); ++i)
    wanted[i] = {char(i), char(i >> 8), char(i >> 16)};
  const device_array<std::array<char, 3>> all(wanted);
  queue().fill(all.data + 1, wanted[70'000], 1'000'000);
  std::fill_n(wanted.begin() + 1, 1'000'000, std::array<char, 3>(wanted[70'000]));
  CHECK(all.read() == wanted);
}

// Prints more than the ring holds, and then a little more. Each call that succeeds is a line.
int flood() {
  std::vector<char> text(900'000, 'x');
  text.back() = 0;
  const device_array<char> line(text);
  const device_array<int> results{std::vector<int>(80)};
  queue().parallel_for(results.size, [line = line.data, results = results.data](sycl::id<1> i) {
    results[i] = std::printf("%s%c", line, '\n');
  });
  const auto all = results.read();
  const auto dropped = std::count(all.begin(), all.end(), -1);
  queue().single_task([=, line = line.data] { std::printf("%s, %d\n", line, int(dropped)); });
  queue().wait_and_throw();
  return 0;
}

// With the argument `lost`, the device is to be lost at the first launch.
int main(int argc, char **argv) {
  if (argc == 1) return check::run_cases();
  if (argv[1] == std::string("flood")) return flood();
  check::cases = {{"a lost device is an exception, then and later", [] {
                     CHECK_THROWS(sycl::errc::runtime, queue().single_task([] {}).wait_and_throw());
                     CHECK_THROWS(sycl::errc::runtime, queue().single_task([] {}).wait_and_throw());
                   }}};
  return check::run_cases();
}
