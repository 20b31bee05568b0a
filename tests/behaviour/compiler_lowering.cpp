// Ordinary C++ that takes unusual ways through the lowerings.
#include <sycl/sycl.hpp>

#include "check.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <optional>
#include <utility>
#include <variant>

namespace {

// Computes `f(i)` in a kernel for each of some work-items, and compares with the host.
template <class F> void agrees_with_the_host(F f) {
  constexpr int n = 37;
  using T = decltype(f(0));
  sycl::queue q;
  T *got = sycl::malloc_shared<T>(n, q);
  q.parallel_for(n, [=](sycl::id<1> i) { got[i] = f(int(i[0])); }).wait_and_throw();
  for (int i = 0; i < n; ++i) CHECK_EQ(got[i], f(i));
  sycl::free(got, q);
}

struct rgb {
  unsigned char r, g, b;
  bool operator==(const rgb &other) const { return std::memcmp(this, &other, 3) == 0; }
};

using counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

constexpr int primes[] = {2, 3, 5, 7, 11};
constexpr const char *words[] = {"one", "three", "eleven"};

struct node {
  const node *next;
  int value;
};
constexpr node ring[3] = {{ring + 2, 10}, {ring, 20}, {ring + 1, 30}};

struct alignas(1024) line {
  int cells[4];
};
constexpr line lines[2] = {{{1}}, {{2}}};

bool is_off(const line *object) {
  volatile auto address = reinterpret_cast<std::uintptr_t>(object);
  return address % alignof(line) != 0;
}

unsigned bits(float x) { return sycl::bit_cast<unsigned>(x); }

} // namespace

TEST_CASE("constant tables and strings are on the device") {
  agrees_with_the_host([](int i) { return primes[i % 5] + std::strlen(words[i % 3]); });
}

TEST_CASE("constant data may point to itself") {
  agrees_with_the_host([](int i) {
    const node *at = &ring[i % 3];
    for (int step = 0; step < i; ++step) at = at->next;
    return at->value;
  });
}

TEST_CASE("structures of three bytes are copied and compared exactly") {
  agrees_with_the_host([](int i) {
    const auto byte = static_cast<unsigned char>(i);
    const rgb pixel{byte, 1, static_cast<unsigned char>(i % 2)};
    return pixel == rgb{byte, 1, 0} ? pixel : rgb{9, byte, 9};
  });
}

TEST_CASE("integers of 128 bits divide, and overflow is detected") {
  agrees_with_the_host([](int i) {
    __extension__ using wide = unsigned __int128;
    int product;
    const bool overflows = __builtin_mul_overflow(i, 100000000, &product);
    return static_cast<std::uint64_t>((wide(i + 1) << 90) / (wide(i + 3) << 40 | 1)) + overflows;
  });
}

TEST_CASE("integers of 128 bits convert to and from floating point, and have signs") {
  agrees_with_the_host([](int i) {
    __extension__ using wide = __int128;
    __extension__ using natural = unsigned __int128;
    // The low bit decides how some of these round.
    const natural size = (natural(0x1000001 + 2 * (i % 2)) << 3 * i % 100) + i % 3 / 2;
    const wide x = i % 4 == 3 ? -wide(size) : wide(size);
    wide product;
    const bool overflows = __builtin_mul_overflow(x, wide(size), &product);
    const natural mixed = natural(float(size) * 0.75f) ^ natural(wide(float(x) / 3)) ^
                          natural(x / (i + 2)) ^ natural(x % (wide(i + 2) << 60));
    return std::uint64_t(mixed) * 31 + std::uint64_t(mixed >> 64) + overflows;
  });
}

TEST_CASE("over-aligned captures, variables, constants and local memory are aligned") {
  sycl::queue q;
  unsigned *offsets = sycl::malloc_shared<unsigned>(48, q);
  const line captured{{1, 2, 3, 4}};
  q.submit([&](sycl::handler &h) {
     sycl::local_accessor<char> odd(3, h);
     sycl::local_accessor<line> tile(2, h);
     h.parallel_for(sycl::nd_range<1>(48, 24), [=](sycl::nd_item<1> item) {
       const int i = item.get_global_id(0);
       line mine = captured;
       mine.cells[i % 4] = 0;
       if (item.get_local_id(0) == 0) odd[0] = 1, tile[1] = captured;
       sycl::group_barrier(item.get_group());
       const bool is_intact =
           odd[0] == 1 && tile[1].cells[3] == 4 && mine.cells[(i + 1) % 4] == (i + 1) % 4 + 1;
       offsets[i] = is_off(&captured) | is_off(&mine) << 1 | is_off(&tile[1]) << 2 |
                    is_off(&lines[i % 2]) << 3 | !is_intact << 4;
     });
   }).wait_and_throw();
  for (int i = 0; i < 48; ++i) CHECK_EQ(offsets[i], 0);
  sycl::free(offsets, q);
}

TEST_CASE("a hierarchical kernel with variables still has all the local memory") {
  sycl::queue q;
  int *sums = sycl::malloc_shared<int>(64, q);
  const std::size_t all =
      q.get_device().get_info<sycl::info::device::local_mem_size>() / sizeof(int);
  for (const std::size_t n : {std::size_t(64), all}) {
    q.submit([&](sycl::handler &h) {
       sycl::local_accessor<int> cells(n, h);
       h.parallel_for_work_group(sycl::range(1), sycl::range(64), [=](sycl::group<1> g) {
         sycl::private_memory<int> own(g);
         int shared[512];
         g.parallel_for_work_item([&](sycl::h_item<1> item) {
           const int i = item.get_local_id(0);
           own(item) = cells[n - 1 - i] = shared[8 * i] = i;
         });
         g.parallel_for_work_item([&](sycl::h_item<1> item) {
           const int i = item.get_local_id(0);
           sums[i] = 2 * own(item) + cells[n - 64 + i] + shared[8 * (63 - i)];
         });
       });
     }).wait_and_throw();
    for (int i = 0; i < 64; ++i) CHECK_EQ(std::exchange(sums[i], 0), 126);
  }
  sycl::free(sums, q);
}

TEST_CASE("a maths function gives the same bits whatever the work-group size") {
  constexpr std::size_t n = 256;
  sycl::queue q;
  if (q.get_backend() == sycl::backend::opencl) return check::skip("its driver chooses the code");
  unsigned *results = sycl::malloc_shared<unsigned>(4 * n, q);
  for (std::size_t round = 0; round < 4; ++round) {
    const std::size_t sizes[] = {64, 8, 4, 1};
    q.parallel_for(sycl::nd_range<1>(n, sizes[round]), [out = results +
                                                              round * n](sycl::nd_item<1> item) {
       const float x = 0.013f * (item.get_global_id(0) + 1);
       out[item.get_global_id(0)] = bits(sycl::erf(x)) ^ bits(sycl::rsqrt(x)) ^ bits(sycl::sin(x));
     }).wait_and_throw();
    CHECK(std::equal(results, results + n, results + round * n));
  }
  sycl::free(results, q);
}

TEST_CASE("the compiler's own vector types work") {
  agrees_with_the_host([](int i) {
    using four = int __attribute__((vector_size(16)));
    four sum = {i, 1, 2, 3};
    for (int k = 0; k < i % 4; ++k) sum = sum * 3 + k;
    sum[i % 4] += 5;
    return sum[i % 3] - sum[3];
  });
}

TEST_CASE("optional, variant and checked access work") {
  agrees_with_the_host([](int i) {
    const std::optional<int> odd = i % 2 ? std::optional<int>(i) : std::nullopt;
    std::variant<int, float> either = 0.5f;
    if (odd) either = odd.value();
    const std::array<int, 3> table{4, 5, 6};
    return table.at(i % 3) + std::visit([](auto x) { return int(2 * x); }, either);
  });
}

TEST_CASE("private arrays may be large or over-aligned") {
  agrees_with_the_host([](int i) {
    alignas(256) unsigned cells[5000];
    for (int k = 0; k < 5000; ++k) cells[k] = k * i;
    for (int k = 1; k < 5000; ++k) cells[k] += cells[(k * 7 + i) % k];
    volatile auto address = reinterpret_cast<std::uintptr_t>(cells);
    return cells[4999 - i] + address % 256;
  });
}

TEST_CASE("a division that a work-item skips cannot trap") {
  agrees_with_the_host([](int i) {
    const int divisor = i % 3 - 1, dividend = divisor < 0 ? INT32_MIN : i;
    return divisor > 0 ? dividend / divisor + 1000 % (i % 3) : 0;
  });
}

TEST_CASE("every complex function is close to the host's") {
  using complex = std::complex<double>;
  const auto all = [](int i) {
    const complex z(0.7 * (i % 5) - 1.5, 0.9 * (i / 5) - 1.7);
    return std::array{std::exp(z),
                      std::log(z),
                      std::sqrt(z),
                      std::pow(z, z),
                      std::sin(z),
                      std::cos(z),
                      std::tan(z),
                      std::sinh(z),
                      std::cosh(z),
                      std::tanh(z),
                      std::asin(z),
                      std::acos(z),
                      std::atan(z),
                      std::asinh(z),
                      std::acosh(z),
                      std::atanh(z),
                      std::proj(z),
                      z / (z + 2.0),
                      complex(std::abs(z), std::arg(z)),
                      complex(std::sqrt(std::complex<float>(z) / std::complex<float>(1, 2)))};
  };
  sycl::queue q;
  auto *got = sycl::malloc_shared<decltype(all(0))>(25, q);
  q.parallel_for(25, [=](sycl::id<1> i) { got[i] = all(int(i[0])); }).wait_and_throw();
  for (int i = 0; i < 25; ++i)
    for (std::size_t k = 0; k < got[i].size(); ++k)
      CHECK_NEAR(std::abs(got[i][k] - all(i)[k]), 0, k + 1 < got[i].size() ? 1e-13 : 1e-6);
  sycl::free(got, q);
}

TEST_CASE("one kernel runs with more group sizes than it is specialised for") {
  sycl::queue q;
  int *got = sycl::malloc_shared<int>(200, q);
  for (std::size_t columns : {1, 2, 3, 8, 16, 5, 32, 33}) {
    const sycl::range<2> group(3, columns);
    q.submit([&](sycl::handler &h) {
       sycl::local_accessor<int, 2> tile(group, h);
       h.parallel_for(sycl::nd_range<2>({6, columns}, group), [=](sycl::nd_item<2> it) {
         const std::size_t y = it.get_local_id(0), x = it.get_local_id(1);
         tile[y][x] = int(it.get_global_linear_id());
         sycl::group_barrier(it.get_group());
         got[it.get_global_linear_id()] = tile[2 - y][columns - 1 - x];
       });
     }).wait_and_throw();
    const int size = int(group.size());
    for (int i = 0; i < 2 * size; ++i) CHECK_EQ(got[i], i / size * size + size - 1 - i % size);
  }
  sycl::free(got, q);
}

// A driver may run one work-item ahead, to see which barrier comes next. It adds its own to loops.
TEST_CASE("each work-item runs once in a group whose rows have only one") {
  sycl::queue q;
  int *data = sycl::malloc_shared<int>(64, q);
  const auto runs_once = [&](int items, auto launch) {
    std::fill_n(data, 64, 0);
    data[60] = 3;
    launch().wait_and_throw();
    for (int i = 0; i < items; ++i) CHECK_EQ(data[i], 1);
  };
  const auto count = [=](std::size_t own, auto then) {
    if (data[60] > 1) {
      ++data[own];
      if (data[61] == 7) return;
    }
    then();
  };
  const auto loop = [=] {
    for (int i = 0, end = data[62]; i < end; ++i) data[32 + i] += data[48 + i];
  };
  runs_once(1, [&] { return q.single_task([=] { count(0, loop); }); });
  runs_once(1, [&] { return q.parallel_for(1, [=](sycl::id<1>) { count(0, loop); }); });
  // The last of these sizes get the general code.
  for (std::size_t rows : {2, 3, 4, 5, 6, 7, 8, 9, 1, 12}) {
    const sycl::nd_range<2> group({rows, 1}, {rows, 1});
    runs_once(rows, [&] {
      return q.parallel_for(group, [=](sycl::nd_item<2> it) { count(it.get_local_id(0), loop); });
    });
    runs_once(rows, [&] {
      return q.parallel_for(group, [=](sycl::nd_item<2> it) {
        count(it.get_local_id(0), [&] { sycl::group_barrier(it.get_group()), loop(); });
      });
    });
  }
  const sycl::nd_range<1> one(1, 1);
  runs_once(1, [&] { return q.parallel_for(one, [=](sycl::nd_item<1>) { count(0, loop); }); });
  sycl::free(data, q);
}

TEST_CASE("a kernel may have very many barriers in a row") {
  sycl::queue q;
  unsigned *cells = sycl::malloc_shared<unsigned>(80, q);
  q.submit([&](sycl::handler &h) {
     sycl::local_accessor<unsigned> tile(40, h);
     h.parallel_for(sycl::nd_range<1>(80, 40), [=](sycl::nd_item<1> item) {
       const unsigned own = item.get_local_id(0);
       unsigned value = own;
#pragma unroll
       for (unsigned round = 0; round < 51; ++round) {
         tile[own] = value;
         sycl::group_barrier(item.get_group());
         value = tile[(own + 1) % 40] + 100;
         sycl::group_barrier(item.get_group());
       }
       cells[item.get_global_id(0)] = value;
     });
   }).wait_and_throw();
  for (unsigned i = 0; i < 80; ++i) CHECK_EQ(cells[i], (i + 51) % 40 + 5100);
  sycl::free(cells, q);
}

TEST_CASE("any dimension may have more groups than a GPU's grid") {
  constexpr std::size_t rows = 70000;
  sycl::queue q;
  std::size_t *got = sycl::malloc_shared<std::size_t>(rows * 6, q);
  q.parallel_for(sycl::nd_range<3>({3, rows, 2}, {1, 1, 1}), [=](sycl::nd_item<3> it) {
     got[it.get_global_linear_id()] = it.get_group_linear_id();
   }).wait_and_throw();
  q.parallel_for(sycl::range<3>(rows, 3, 2), [=](sycl::item<3> it) {
     got[it.get_linear_id()] += it[0] * 6 + it[1] * 2 + it[2];
   }).wait_and_throw();
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < rows * 6; ++i) wrong += got[i] != 2 * i;
  CHECK_EQ(wrong, 0u);
  sycl::free(got, q);
}

TEST_CASE("work-items that share a counter each get their own place") {
  sycl::queue q;
  int *list = sycl::malloc_shared<int>(202, q);
  q.fill(list, 0, 202).wait();
  q.parallel_for(100, [=](sycl::id<1> id) {
     const int i = int(id[0]);
     if (i % 3 == 0) return;
     const int first = counter(list[200]).fetch_add(i % 3);
     for (int k = 0; k < i % 3; ++k) list[first + k] += i;
     counter(list[201]).fetch_min(-i);
   }).wait_and_throw();
  std::vector<int> want;
  for (int i = 0; i < 100; ++i) want.insert(want.end(), i % 3, i);
  CHECK_EQ(list[200], int(want.size()));
  CHECK_EQ(list[201], -98);
  CHECK(std::is_permutation(want.begin(), want.end(), list));
  sycl::free(list, q);
}

TEST_CASE("work-items that fail an assertion do not strand the others at a barrier") {
  int errors = 0;
  sycl::queue q([&](sycl::exception_list list) { errors += int(list.size()); });
  int *passed = sycl::malloc_shared<int>(96, q);
  q.fill(passed, 0, 96).wait();
  q.parallel_for(sycl::nd_range<1>(96, 96), [=](sycl::nd_item<1> it) {
     const std::size_t i = it.get_local_id(0);
     sycl::group_barrier(it.get_group());
     assert(i >= 40);
     sycl::group_barrier(it.get_group());
     passed[i] = 1;
   }).wait_and_throw();
  CHECK_EQ(errors, 1);
  for (int i = 0; i < 96; ++i) CHECK_EQ(passed[i], int(i >= 40));
  sycl::free(passed, q);
}

TEST_CASE("a barrier within one sub-group orders branches on opposite conditions") {
  sycl::queue q;
  int *out = sycl::malloc_shared<int>(1, q);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int> slot(3, h);
    h.parallel_for(sycl::nd_range<2>({2, 2}, {2, 2}), [=](sycl::nd_item<2> item) {
      const bool is_first = item.get_local_id() == sycl::id<2>();
      if (is_first) slot[0] = 1;
      sycl::group_barrier(item.get_group());
      if (!is_first) slot[item.get_local_linear_id() - 1] = 2;
      sycl::group_barrier(item.get_group());
      if (is_first) out[0] = slot[0];
    });
  });
  q.wait();
  CHECK_EQ(*out, 2);
  sycl::free(out, q);
}

int main() { return check::run_cases(); }
