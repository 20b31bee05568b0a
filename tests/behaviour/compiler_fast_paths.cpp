// Kernels that take the CPU lowering's fast paths, at the sizes and places where those must give
// way.
#include <sycl/sycl.hpp>

#include "check.hpp"

namespace {

template <class T> using shared = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;
template <class T>
using counter = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

struct point {
  float x;
  int tag;
  float y;
};

} // namespace

TEST_CASE("tests on ids hold at every edge") {
  sycl::queue q;
  const auto at = [](std::size_t id, int n, unsigned first) {
    const int i = id, column = i % n, before = i > 0 ? i - 1 : 0;
    const bool wraps = int(first + i) < 0, edge = column == 0 || i == n + 40 || i >= 3 * n;
    return (edge ? -1 : i / n) + 100 * wraps + 1000 * sycl::min(before, 2 * n);
  };
  shared<int> got(300, q);
  for (const int n : {1, 67})
    for (const unsigned first : {0u, 0x7fffffffu - 70}) {
      q.parallel_for(300, [=, out = got.data()](sycl::id<1> i) {
         out[i] = at(i, n, first);
       }).wait();
      for (int i = 0; i < 300; ++i) CHECK_EQ(got[i], at(i, n, first));
    }
}

TEST_CASE("whole structures move, and their neighbours stay") {
  sycl::queue q;
  shared<point> points(100, q);
  for (int i = 0; i < 100; ++i) points[i] = {float(i), i, float(-i)};
  q.parallel_for(99, [p = points.data()](sycl::id<1> i) {
     const point was = p[i];
     if (was.tag % 5 != 0) p[i] = {was.y, was.tag + 1, was.x * 2};
   }).wait();
  for (int i = 0; i < 100; ++i) {
    const bool moved = i % 5 != 0 && i < 99;
    CHECK_EQ(points[i].x, float(moved ? -i : i));
    CHECK_EQ(points[i].tag, i + moved);
    CHECK_EQ(points[i].y, float(moved ? 2 * i : -i));
  }
}

TEST_CASE("an output larger than the caches is whole at any alignment") {
  sycl::queue q;
  const std::size_t cache = q.get_device().get_info<sycl::info::device::global_mem_cache_size>();
  const std::size_t n = std::min<std::size_t>(cache, 64 << 20) / 3 + 5;
  shared<unsigned> got(n + 4, q);
  for (const std::size_t skip : {4, 1}) {
    q.parallel_for(n, [out = got.data() + skip](sycl::id<1> i) { out[i] = 3 * i[0] + 1; }).wait();
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < n; ++i) wrong += got[skip + i] != 3 * i + 1;
    CHECK_EQ(wrong, 0u);
    CHECK_EQ(got[skip - 1], 0u);
  }
}

TEST_CASE("every addition arrives, however many counters there are") {
  sycl::queue q;
  constexpr std::size_t n = 1 << 18, bins = 5003;
  shared<unsigned> got(bins + 1, q);
  q.parallel_for(n, [out = got.data()](sycl::id<1> i) {
     counter<unsigned>(out[bins]) += 1;
     if (i[0] % 3) counter<unsigned>(out[i[0] * 7 % bins]) -= i[0];
   }).wait();
  std::vector<unsigned> want(bins + 1);
  want[bins] = n;
  for (std::size_t i = 0; i < n; ++i) want[i * 7 % bins] -= i % 3 ? i : 0;
  CHECK(std::equal(want.begin(), want.end(), got.begin()));
}

TEST_CASE("sub-groups that run side by side keep their own sums") {
  sycl::queue q;
  constexpr int rounds = 3, terms = 16;
  for (const sycl::range<2> shape : {sycl::range<2>(8, 16), sycl::range<2>(1, 64)}) {
    const std::size_t items = shape.size();
    shared<float> got(items, q);
    q.submit([&](sycl::handler &h) {
       sycl::local_accessor<float> tile(items + terms, h);
       h.parallel_for(sycl::nd_range<2>(shape, shape), [=, out = got.data()](sycl::nd_item<2> it) {
         const std::size_t i = it.get_local_linear_id();
         float sum = 0;
         for (std::size_t round = 0; round < rounds * it.get_group_range(0); ++round) {
           tile[i] = i + round;
           if (i < terms) tile[items + i] = 0;
           sycl::group_barrier(it.get_group());
           for (int k = 0; k < terms; ++k) sum += tile[i + k] * tile[k];
           sycl::group_barrier(it.get_group());
         }
         out[i] = sum;
       });
     }).wait();
    for (std::size_t i = 0; i < items; ++i) {
      float want = 0;
      for (int round = 0; round < rounds; ++round)
        for (int k = 0; k < terms && i + k < items; ++k) want += (i + k + round) * (k + round);
      CHECK_EQ(got[i], want);
    }
  }
}

TEST_CASE("each work-group runs once when they go in bands") {
  sycl::queue q;
  constexpr std::size_t rows = 7, columns = 24;
  shared<int> ones(columns * columns, 1, q), got(rows * columns, q);
  q.parallel_for(sycl::nd_range<2>({rows, columns}, {1, 8}), [in = ones.data(), out = got.data()](
                                                                 sycl::nd_item<2> it) {
     int sum = it.get_global_linear_id();
     for (std::size_t k = 0; k < it.get_global_range(1); ++k)
       sum += in[k * columns + it.get_global_id(1)];
     out[it.get_global_linear_id()] += sum;
   }).wait();
  for (std::size_t i = 0; i < got.size(); ++i) CHECK_EQ(got[i], int(i + columns));
}

TEST_CASE("divisions, whole powers and sums of floats are exact") {
  sycl::queue q;
  const auto at = [](int i, float power) {
    const std::int64_t wide = i < 64 ? i * 1000003 : -(std::int64_t{i} << 40) - 1;
    const unsigned divisor = 2 * i + 1;
    return wide / (i + 1) + (0xffffffffu - i) % divisor + (i - 0x7fffffff) / (-1 - i) +
           std::int64_t(power);
  };
  shared<std::int64_t> got(100, q);
  shared<float> sums(101, q);
  q.parallel_for(100, [=, out = got.data(), sum = sums.data()](sycl::id<1> i) {
     out[i] = at(i, sycl::pow(float(i[0] % 11), float(i[0] % 6)));
     if (i[0] % 4) sum[i] = counter<float>(sum[100]).fetch_add(1) + 1;
   }).wait();
  CHECK_EQ(sums[100], 75.0f);
  CHECK_EQ(std::accumulate(sums.begin(), sums.end() - 1, 0.0f), 75 * 38.0f);
  if (q.get_backend() != sycl::backend::ext_falx_cpu)
    return; // Other libraries' powers are only close.
  for (int i = 0; i < 100; ++i) CHECK_EQ(got[i], at(i, std::pow(i % 11, i % 6)));
}

int main() { return check::run_cases(); }
