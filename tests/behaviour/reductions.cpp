// Reductions of every kind, over ranges and nd-ranges.
#include <sycl/sycl.hpp>

#include <complex>

#include "check.hpp"

using sycl::errc;
using sycl::id;
using sycl::range;

const sycl::property_list from_identity{sycl::property::reduction::initialize_to_identity()};

template <class T> struct shared {
  sycl::queue q;
  T *p;

  explicit shared(const T &value, std::size_t n = 1) : p(sycl::malloc_shared<T>(n, q)) {
    std::uninitialized_fill_n(p, n, value);
  }
  ~shared() { sycl::free(p, q); }
};

// A sum of these shows a missing or a repeated index.
std::uint64_t scramble(std::uint64_t i) { return (i + 1) * (i + 7) * 0x9e3779b97f4a7c15u; }

std::uint64_t scrambled_sum(std::size_t n) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += scramble(i);
  return sum;
}

template <int Dims> void check_visits(range<Dims> space) {
  shared<std::uint64_t> sum(5);
  sum.q
      .parallel_for(space, sycl::reduction(sum.p, sycl::plus<>()),
                    [=](sycl::item<Dims> i, auto &r) {
                      for (int d = 0; d < Dims; ++d)
                        if (i[d] >= space[d] || i.get_range(d) != space[d]) r += 1;
                      r += scramble(i.get_linear_id());
                    })
      .wait();
  CHECK_EQ(*sum.p, 5 + scrambled_sum(space.size()));
}

TEST_CASE("a reduction over a range visits each index once, whatever the shape") {
  for (std::size_t n : {0, 1, 2, 7, 31, 32, 33, 255, 257, 1024, 4099, 1000003})
    check_visits(range(n));
  for (range<2> r : {range(0, 50), range(50, 0), range(1, 1), range(1000, 3), range(3, 1000),
                     range(701, 33), range(1024, 512)})
    check_visits(r);
  for (range<3> r : {range(2, 0, 40), range(11, 13, 2), range(7, 5, 67)}) check_visits(r);
}

TEST_CASE("a reduction over an nd-range allows barriers, early returns and any group size") {
  for (range<2> local : {range(1, 1), range(3, 5), range(2, 64), range(16, 16)}) {
    const sycl::nd_range space(local * range(9, 31), local);
    shared<std::uint64_t> sum(99);
    sum.q.submit([&](sycl::handler &h) {
      sycl::local_accessor<std::size_t> ids(local.size(), h);
      h.parallel_for(space, sycl::reduction(sum.p, sycl::plus<>(), from_identity),
                     [=](sycl::nd_item<2> item, auto &r) {
                       ids[item.get_local_linear_id()] = item.get_global_linear_id();
                       item.barrier();
                       const std::size_t i = ids[ids.size() - 1 - item.get_local_linear_id()];
                       if (i == 0) return;
                       r.combine(scramble(i));
                     });
    });
    sum.q.wait();
    CHECK_EQ(*sum.p, scrambled_sum(space.get_global_range().size()) - scramble(0));
  }
}

TEST_CASE("an empty nd-range leaves the old value or the identity") {
  shared<int> v(9, 2);
  v.q.parallel_for(sycl::nd_range<1>(0, 8), sycl::reduction(v.p, sycl::plus<>()),
                   sycl::reduction(v.p + 1, sycl::multiplies<>(), from_identity),
                   [](auto, auto &sum, auto &product)
                       [[sycl::reqd_work_group_size(8)]] { sum += 1, product *= 5; })
      .wait();
  CHECK(v.p[0] == 9 && v.p[1] == 1);
}

TEST_CASE("every known operation works, several at once") {
  struct results {
    float low = 1e9f;
    double product = 3;
    short high = -30000;
    unsigned char bits = 0, mask = 0xff;
    long long parity = 0;
    bool all = true, any = false;
    unsigned count = 0;
    sycl::int2 pair{1, 2};
    sycl::half halves = 0;
  };
  shared<results> s({});
  results *r = s.p;
  s.q.parallel_for(
         1001, sycl::reduction(&r->low, sycl::minimum<>()),
         sycl::reduction(&r->product, sycl::multiplies<double>()),
         sycl::reduction(&r->high, sycl::maximum<short>()),
         sycl::reduction(&r->bits, sycl::bit_or<>()), sycl::reduction(&r->mask, sycl::bit_and<>()),
         sycl::reduction(&r->parity, sycl::bit_xor<>()),
         sycl::reduction(&r->all, sycl::logical_and<>()),
         sycl::reduction(&r->any, sycl::logical_or<>()), sycl::reduction(&r->count, std::plus<>()),
         sycl::reduction(&r->pair, sycl::plus<>()), sycl::reduction(&r->halves, sycl::plus<>()),
         [](int i, auto &low, auto &product, auto &high, auto &bits, auto &mask, auto &parity,
            auto &all, auto &any, auto &count, auto &pair, auto &halves) {
           low.combine(float(sycl::abs(i - 600)) + 2);
           product *= i % 100 == 0 ? 2 : 1;
           high.combine(short(-5 - sycl::abs(i - 70)));
           bits |= i == 999 ? 0x82 : 0;
           mask &= i == 3 ? 0x7e : 0xff;
           parity ^= static_cast<long long>(i) << 33;
           all.combine(i != 1000);
           any.combine(i == 512);
           ++count;
           pair += sycl::int2(1, -1);
           halves += sycl::half(0.5f);
         })
      .wait();
  CHECK(r->low == 2 && r->product == 3 * 2048 && r->high == -5);
  CHECK(r->bits == 0x82 && r->mask == 0x7e && r->parity == 1000ll << 33);
  CHECK(!r->all && r->any && r->count == 1001);
  CHECK(r->pair[0] == 1002 && r->pair[1] == -999 && r->halves == 500.5f);
}

TEST_CASE("the variable may be a buffer or a sub-buffer") {
  std::vector<int> v(512, 10);
  {
    sycl::buffer whole(v);
    sycl::buffer one(whole, id(256), range(1));
    sycl::queue q;
    for (int i = 0; i < 2; ++i)
      q.submit([&](sycl::handler &h) {
        h.parallel_for(100, sycl::reduction(one, h, 0, sycl::plus<>()),
                       [](id<1> j, auto &sum) { sum += int(j) + sum.identity(); });
      });
    CHECK_THROWS(errc::invalid,
                 q.submit([&](sycl::handler &h) { sycl::reduction(whole, h, sycl::plus<>()); }));
  }
  CHECK(v[256] == 10 + 2 * 4950 && v[0] == 10 && v[257] == 10);
}

// It has no default constructor, and the operation has no identity.
struct located {
  located(int v, int i) : value(v), index(i) {}
  int value, index;
};

located larger(const located &a, const located &b) {
  return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
}

TEST_CASE("an operation without an identity uses only the values that were combined") {
  const auto op = [](const located &a, const located &b) { return larger(a, b); };
  for (int every : {1, 1777, 100000}) {
    shared<located> best({-1000, -1});
    best.q
        .parallel_for(5000, sycl::reduction(best.p, op),
                      [=](int i, auto &r) {
                        if ((i + 1) % every == 0) r.combine({-1 - i % 3, i});
                      })
        .wait();
    CHECK_EQ(best.p->index, every == 1 ? 0 : every == 1777 ? 1776 : -1);
    CHECK_THROWS(errc::invalid, sycl::reduction(best.p, op, from_identity));
  }
}

TEST_CASE("a large type reduces in a large group") {
  using block = std::array<int, 40>;
  const auto add = [](block a, const block &b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
    return a;
  };
  shared<block> sums(block{7});
  shared<std::complex<double>> turn({5, 5});
  sums.q
      .parallel_for(sycl::nd_range<1>(3 * 250, 250), sycl::reduction(sums.p, block{}, add),
                    sycl::reduction(turn.p, {1, 0}, std::multiplies<>(), from_identity),
                    [](sycl::nd_item<1> item, auto &sum, auto &product) {
                      block mine{};
                      mine[item.get_global_id(0) % 40] = 1;
                      sum.combine(mine);
                      product *= {0, 1};
                    })
      .wait();
  for (int i = 0; i < 40; ++i) CHECK_EQ((*sums.p)[i], (i < 30 ? 19 : 18) + (i == 0 ? 7 : 0));
  CHECK(*turn.p == std::complex<double>(-1, 0));
}

TEST_CASE("a span is an array of independent reductions") {
  shared<int> bins(1, 13), largest(-1, 3);
  bins.q
      .parallel_for(10000, sycl::reduction(sycl::span<int, 13>(bins.p, 13), sycl::plus<>()),
                    sycl::reduction(sycl::span<int, 3>(largest.p, 3),
                                    [](int a, int b) { return a < b ? b : a; }),
                    [](int i, auto &histogram, auto &high) {
                      histogram[i % 13] += 2;
                      high[i % 2].combine(i);
                    })
      .wait();
  for (int i = 0; i < 13; ++i) CHECK_EQ(bins.p[i], 1 + 2 * (769 + (i < 3)));
  CHECK(largest.p[0] == 9998 && largest.p[1] == 9999 && largest.p[2] == -1);
}

TEST_CASE("a floating-point sum is the same every time") {
  shared<float> sums(0, 8);
  for (int run = 0; run < 8; ++run)
    sums.q.parallel_for(300000, sycl::reduction(sums.p + run, sycl::plus<>()),
                        [](int i, auto &sum) { sum += 1.0f / float(i + 1); });
  sums.q.wait();
  CHECK_NEAR(sums.p[0], 13.18875, 1e-3);
  for (int run = 1; run < 8; ++run) CHECK_EQ(sums.p[run], sums.p[0]);
}

TEST_CASE("a bad range is refused as it is without a reduction") {
  shared<int> sum(3);
  const auto kernel = [](auto, auto &r) { ++r; };
  const auto variable = sycl::reduction(sum.p, sycl::plus<>());
  CHECK_THROWS(errc::nd_range, sum.q.parallel_for(sycl::nd_range<1>(10, 4), variable, kernel));
  CHECK_THROWS(errc::nd_range, sum.q.parallel_for(sycl::nd_range<1>(10, 0), variable, kernel));
  CHECK_THROWS(errc::nd_range, sum.q.parallel_for(range(std::size_t(-4)), variable, kernel));
  sum.q.parallel_for(4, variable, kernel).wait();
  CHECK_EQ(*sum.p, 7);
}

int main() { return check::run_cases(); }
