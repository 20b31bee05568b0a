// Group functions and algorithms, against loops over the work-items that take part.
#include "kernel_check.hpp"

#include <complex>
#include <numeric>

using check::holds;

namespace {

// No size is a multiple of a sub-group's, so every last sub-group is short.
const sycl::nd_range<1> line{3 * 71, 71};
const sycl::nd_range<3> box{{2, 10, 14}, {2, 5, 7}};

// The value of the work-item with this linear id. It changes sign, and products stay small.
template <class T> T value_of(std::size_t id) {
  const int value = static_cast<int>((id * 37 + 11) % 23) - 9;
  return static_cast<T>(std::is_same_v<T, bool> ? value > -8 : value);
}

template <class T, class Group, class Operation>
void expect_collectives(int &failed, Group g, Operation operation, T identity) {
  const std::size_t id = g.get_local_linear_id();
  const T x = value_of<T>(id), init = value_of<T>(100);
  T before = identity, total = identity;
  for (std::size_t other = 0; other < g.get_local_linear_range(); ++other) {
    if (other == id) before = total;
    total = operation(total, value_of<T>(other));
  }
  const T through = operation(before, x);
  EXPECT(sycl::reduce_over_group(g, x, operation) == total);
  EXPECT(sycl::inclusive_scan_over_group(g, x, operation) == through);
  EXPECT(sycl::exclusive_scan_over_group(g, x, operation) == before);
  EXPECT(sycl::exclusive_scan_over_group(g, x, init, operation) == T(operation(init, before)));
}

template <class T, class Operation> void check_operation(Operation operation, T identity) {
  check::in_groups(box, [=](int &failed, sycl::nd_item<3> item) {
    expect_collectives(failed, item.get_group(), operation, identity);
    expect_collectives(failed, item.get_sub_group(), operation, identity);
  });
}

// A map x -> scale * x + shift. Composing two does not commute.
struct affine {
  unsigned scale, shift;
  bool operator==(const affine &other) const {
    return scale == other.scale && shift == other.shift;
  }
};
constexpr auto compose = [](affine first, affine then) {
  return affine{first.scale * then.scale, first.shift * then.scale + then.shift};
};

struct three_bytes {
  explicit three_bytes(std::size_t id) : low(id), middle(id + 1), high(id + 2) {}
  bool is(std::size_t id) const { return low == id && middle == id + 1 && high == id + 2; }
  unsigned char low, middle, high;
};

} // namespace

TEST_CASE("integers of every width are reduced and scanned") {
  check_operation<int>(sycl::plus<>(), 0);
  check_operation<std::int8_t>(sycl::minimum<>(), 127);
  check_operation<short>(sycl::maximum<short>(), -32768);
  check_operation<std::uint8_t>(std::plus<std::uint8_t>(), 0);
  check_operation<std::uint16_t>(sycl::bit_and<>(), 0xffff);
  check_operation<unsigned>(sycl::minimum<>(), UINT32_MAX);
  check_operation<long long>(sycl::maximum<>(), INT64_MIN);
  check_operation<unsigned long>(sycl::multiplies<>(), 1);
  check_operation<long>(sycl::bit_xor<>(), 0);
  check_operation<bool>(sycl::logical_and<>(), true);
}

TEST_CASE("reals are reduced and scanned") {
  check_operation<float>(sycl::plus<float>(), 0);
  check_operation<double>(sycl::minimum<>(), HUGE_VAL);
  check_operation<sycl::half>(sycl::maximum<>(), -HUGE_VALF);
}

TEST_CASE("vectors, wider initial values and any associative operation are combined") {
  check::in_groups(line, [](int &failed, sycl::nd_item<1> item) {
    const auto g = item.get_group();
    const int id = g.get_local_linear_id();
    EXPECT(holds(reduce_over_group(g, sycl::int2(id, 1), sycl::plus<>()), 35 * 71, 71));
    EXPECT(holds(inclusive_scan_over_group(g, sycl::mfloat2(id, -id), sycl::maximum<>()), id, 0));
    EXPECT(reduce_over_group(g, std::uint8_t{200}, 5L, sycl::plus<>()) == 5 + 200 * 71);
    EXPECT(inclusive_scan_over_group(g, 1, sycl::plus<>(), 0.5) == id + 1.5);
    EXPECT(reduce_over_group(g, std::complex<float>(1, id), sycl::plus<>()) ==
           std::complex<float>(71, 35 * 71));

    const auto map_of = [](unsigned i) { return affine{2 * i + 3, i + 1}; };
    affine before{5, 7};
    for (int other = 0; other < id; ++other) before = compose(before, map_of(other));
    EXPECT(exclusive_scan_over_group(g, map_of(id), affine{5, 7}, compose) == before);
    EXPECT(inclusive_scan_over_group(g, map_of(id), compose, affine{5, 7}) ==
           compose(before, map_of(id)));
  });
}

TEST_CASE("a joint inclusive scan needs no identity") {
  check::shared_array<affine> maps(100, affine{3, 1});
  check::in_groups(
      sycl::nd_range<1>(24, 24), [p = maps.data()](int &failed, sycl::nd_item<1> item) {
        for (int count : {0, 1, 100})
          EXPECT(joint_inclusive_scan(item.get_group(), p, p + count, p, compose) == p + count);
      });
  CHECK(maps[0] == (affine{3, 1}));
  for (int i = 1; i < 100; ++i) CHECK(maps[i] == compose(maps[i - 1], affine{3, 1}));
}

TEST_CASE("votes count only the work-items that exist") {
  check::in_groups(box, [](int &failed, sycl::nd_item<3> item) {
    const auto vote = [&](auto g) {
      const std::size_t id = g.get_local_linear_id(), size = g.get_local_linear_range();
      const auto is_last = [=](std::size_t i) { return i + 1 == size; };
      EXPECT(sycl::all_of_group(g, id < size));
      EXPECT(!sycl::any_of_group(g, id >= size));
      EXPECT(sycl::any_of_group(g, id, is_last));
      EXPECT(!sycl::none_of_group(g, id, is_last));
      EXPECT(sycl::all_of_group(g, id, is_last) == (size == 1));
    };
    vote(item.get_group());
    vote(item.get_sub_group());
  });
}

TEST_CASE("broadcasts and shuffles carry any trivially copyable type") {
  check::in_groups(box, [](int &failed, sycl::nd_item<3> item) {
    const auto g = item.get_group();
    const std::size_t id = g.get_local_linear_id();
    EXPECT(sycl::group_broadcast(g, id + 5) == 5);
    EXPECT(sycl::group_broadcast(g, three_bytes(id), 69).is(69));
    EXPECT(holds(sycl::group_broadcast(g, sycl::double3(id, 1, -2), sycl::id(1, 2, 3)), 52, 1, -2));

    const auto sub = item.get_sub_group();
    const unsigned lane = sub.get_local_linear_id(), size = sub.get_local_linear_range();
    const std::size_t first = id - lane;
    EXPECT(sycl::group_broadcast(sub, sycl::half(id), size - 1) == first + size - 1);
    EXPECT(
        sycl::select_from_group(sub, three_bytes(id), size - 1 - lane).is(first + size - 1 - lane));
    const double next = sycl::shift_group_left(sub, id + 0.5);
    const auto earlier = sycl::shift_group_right(sub, sycl::marray<short, 3>(id, 1, 2), 2);
    const bool partner_is_odd = sycl::permute_group_by_xor(sub, lane % 2 == 1, 1);
    EXPECT(lane + 1 >= size || next == id + 1.5);
    EXPECT(lane < 2 || holds(earlier, id - 2, 1, 2));
    EXPECT((lane ^ 1) >= size || partner_is_odd == (lane % 2 == 0));
  });
}

TEST_CASE("joint algorithms cover arrays of any length, in place too") {
  for (const std::size_t count : {0, 1, 70, 71, 72, 500}) {
    check::shared_array<short> in(count + 1);
    check::shared_array<long> inclusive(count + 1, -1), exclusive(count + 1, -1);
    long total = 0;
    for (std::size_t i = 0; i < count; ++i)
      total += exclusive[i] = in[i] = value_of<short>(i) * 999;
    const short *first = in.data(), *last = first + count;
    const short least = count == 0 ? 32767 : *std::min_element(first, last);

    check::in_groups(
        sycl::nd_range<1>(71, 71), [=, sums = inclusive.data(), in_place = exclusive.data()](
                                       int &failed, sycl::nd_item<1> item) {
          const auto g = item.get_group();
          const auto is_least = [=](short x) { return x == least; };
          const auto add = [](long x, long y) { return x + y; };
          EXPECT(sycl::joint_reduce(g, first, last, 3L, sycl::plus<>()) == total + 3);
          EXPECT(sycl::joint_reduce(g, first, last, 3L, add) == total + 3);
          EXPECT(sycl::joint_reduce(item.get_sub_group(), first, last, sycl::minimum<>()) == least);
          EXPECT(sycl::joint_any_of(g, first, last, is_least) == (count > 0));
          EXPECT(sycl::joint_none_of(g, first, last, is_least) == (count == 0));
          EXPECT(sycl::joint_all_of(g, first, last, is_least) == (count <= 1));
          EXPECT(sycl::joint_inclusive_scan(g, first, last, sums, sycl::plus<>()) == sums + count);
          EXPECT(count == 0 || sums[count - 1] == total);
          sycl::joint_exclusive_scan(g, in_place, in_place + count, in_place, 10L, sycl::plus<>());
        });

    long running = 0;
    for (std::size_t i = 0; i < count; ++i) {
      CHECK_EQ(exclusive[i], 10 + running);
      CHECK_EQ(inclusive[i], running += in[i]);
    }
    CHECK(inclusive[count] == -1 && exclusive[count] == -1);
  }
}

int main() { return check::run_cases(); }
