// Groups of some of the work-items of a sub-group, ballots in divergent control flow, and the
// clock.
#include "kernel_check.hpp"

namespace oneapi = sycl::ext::oneapi;
namespace ext = oneapi::experimental;
using sycl::plus;

static_assert(sycl::is_group_v<ext::fragment<sycl::sub_group>> &&
              sycl::is_group_v<ext::chunk<2, sycl::sub_group>>);
static_assert(ext::is_user_constructed_group_v<ext::ballot_group<sycl::sub_group>>);
static_assert(!ext::is_user_constructed_group_v<sycl::sub_group> &&
              !ext::is_fixed_topology_group_v<ext::opportunistic_group>);
static_assert(ext::is_fixed_topology_group_v<sycl::group<2>> &&
              !ext::is_fixed_topology_group_v<int>);

namespace {

// The last sub-group of each work-group is short.
const sycl::nd_range<1> space(88, 44);

using counter = sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device>;

// Checks `g` against what it should be: the lanes of `lanes` that `is_member` accepts.
template <class Group, class Test>
void check_group(int &failed, Group g, sycl::sub_group lanes, Test is_member) {
  const unsigned lane = lanes.get_local_linear_id();
  unsigned size = 0, before = 0, sum = 0, sum_before = 0, first = lane, last = lane, next = lane,
           previous = lane;
  for (unsigned other = 0; other < lanes.get_local_linear_range(); ++other) {
    if (!is_member(other)) continue;
    if (size++ == 0) first = other;
    if (other < lane) ++before, sum_before += other, previous = other;
    if (other > lane && next == lane) next = other;
    sum += other, last = other;
  }
  EXPECT(g.get_local_range()[0] == size && g.get_local_id()[0] == before &&
         g.leader() == (before == 0));
  EXPECT(sycl::group_broadcast(g, lane) == first);
  EXPECT(sycl::select_from_group(g, std::uint64_t(lane) << 40, size - 1) == std::uint64_t(last)
                                                                                << 40);
  const unsigned from_next = sycl::shift_group_left(g, lane),
                 from_previous = sycl::shift_group_right(g, lane);
  EXPECT((lane == last || from_next == next) && (lane == first || from_previous == previous));
  EXPECT(sycl::reduce_over_group(g, lane, plus<>()) == sum);
  EXPECT(sycl::exclusive_scan_over_group(g, float(lane), plus<>()) == float(sum_before));
  EXPECT(sycl::inclusive_scan_over_group(g, lane, [](unsigned a, unsigned) { return a; }) == first);
  EXPECT(sycl::any_of_group(g, lane == last));
}

// A lock that a sub-group takes in turns, as libraries do for atomics on large types.
void add_under_lock(int &lock, long &sum) {
  const auto lanes = oneapi::this_work_item::get_sub_group();
  bool done = false;
  for (const auto active = oneapi::group_ballot(lanes);
       active != oneapi::group_ballot(lanes, done);)
    if (!done && counter(lock).exchange(1) == 0) ++sum, counter(lock).exchange(0), done = true;
}

} // namespace

TEST_CASE("a fragment is the work-items that agree, in either branch and when split again") {
  check::in_groups(space, [](int &failed, sycl::nd_item<1> item) {
    const sycl::sub_group lanes = item.get_sub_group();
    const unsigned lane = lanes.get_local_linear_id();
    const auto half = ext::binary_partition(lanes, lane % 3 == 1);
    EXPECT(half.get_group_linear_id() == (lane % 3 == 1) && half.get_group_linear_range() == 2);
    if (lane % 3 == 1) {
      EXPECT(sycl::all_of_group(half, lane % 3 == 1));
    } else {
      check_group(failed, ext::binary_partition(half, lane % 2 != 0), lanes,
                  [=](unsigned other) { return other % 3 != 1 && other % 2 == lane % 2; });
    }
    EXPECT(sycl::reduce_over_group(lanes, 1u, plus<>()) == lanes.get_local_linear_range());
  });
}

TEST_CASE("a chunk is a run of neighbours") {
  if (check::queue().get_device().get_info<sycl::info::device::sub_group_sizes>().back() < 4)
    return check::skip("its sub-groups are too small");
  check::in_groups(space, [](int &failed, sycl::nd_item<1> item) {
    const sycl::sub_group lanes = item.get_sub_group();
    if (lanes.get_max_local_range()[0] < 4) return;
    const unsigned lane = lanes.get_local_linear_id();
    const auto four = ext::chunked_partition<4>(lanes);
    EXPECT(four.get_group_id()[0] == lane / 4 &&
           four.get_group_range()[0] == lanes.get_local_linear_range() / 4);
    if (lane / 4 % 2 == 1) return;
    check_group(failed, four, lanes, [=](unsigned other) { return other / 4 == lane / 4; });
    const auto two = ext::chunked_partition<2>(four);
    EXPECT(sycl::permute_group_by_xor(two, lane, 1) == (lane ^ 1) &&
           two.get_group_linear_id() == lane % 4 / 2);
    const ext::fragment<sycl::sub_group> same = four;
    EXPECT(sycl::group_broadcast(same, lane, 3) == (lane | 3));
  });
}

TEST_CASE(
    "the members of a group work on an array together, while others wait for the next round") {
  check::shared_array<int> cells(88 * 10);
  check::in_groups(space, [all = cells.data()](int &failed, sycl::nd_item<1> item) {
    const sycl::sub_group lanes = item.get_sub_group();
    for (unsigned round = 0; round < 2; ++round) {
      const bool takes_part = lanes.get_local_linear_id() % 2 == round;
      const auto g = ext::get_ballot_group(lanes, takes_part);
      if (!takes_part) continue;
      int *own = sycl::group_broadcast(g, all + 10 * item.get_global_id(0));
      for (unsigned i = g.get_local_linear_id(); i < 10; i += g.get_local_linear_range())
        own[i] = int(i);
      sycl::joint_inclusive_scan(g, own, own + 10, own, plus<>());
      EXPECT(sycl::joint_reduce(g, own, own + 10, plus<>()) == 165);
    }
  });
}

TEST_CASE("an opportunistic group takes tickets for all its members at once") {
  check::shared_array<int> taken(1), holders(88);
  check::in_groups(space, [next = taken.data(), holder = holders.data()](int &,
                                                                         sycl::nd_item<1> item) {
    if (item.get_global_id(0) % 4 == 2) return;
    const auto g = ext::this_kernel::get_opportunistic_group();
    const int first = g.leader() ? counter(*next).fetch_add(int(g.get_local_linear_range())) : 0;
    counter(holder[sycl::group_broadcast(g, first) + int(g.get_local_linear_id())]) += 1;
  });
  for (int ticket = 0; ticket < 88; ++ticket) CHECK_EQ(holders[ticket], ticket < 66);
}

TEST_CASE("a tangle is all who take a branch") {
  if (!check::queue().get_device().has(sycl::aspect::ext_oneapi_tangle))
    return check::skip("it has no tangles");
  check::in_groups(space, [](int &failed, sycl::nd_item<1> item) {
    const sycl::sub_group lanes = item.get_sub_group();
    if (lanes.get_local_linear_id() % 5 < 2)
      check_group(failed, ext::entangle(lanes), lanes,
                  [](unsigned other) { return other % 5 < 2; });
    EXPECT(oneapi::group_ballot(lanes).count() == lanes.get_local_linear_range());
  });
}

TEST_CASE("a lock built on ballots works over a range, in groups and under a condition") {
  check::shared_array<int> locks(1);
  check::shared_array<long> sums(3);
  sycl::queue &q = check::queue();
  int *lock = locks.data();
  long *sum = sums.data();
  q.parallel_for(100, [=](sycl::id<1>) { add_under_lock(*lock, sum[0]); });
  q.parallel_for(sycl::nd_range<1>(100, 50),
                 [=](sycl::nd_item<1>) { add_under_lock(*lock, sum[1]); });
  q.parallel_for(sycl::nd_range<1>(300, 50), [=](sycl::nd_item<1> item) {
    if (item.get_global_id(0) % 3 == 1) add_under_lock(*lock, sum[2]);
    sycl::group_barrier(item.get_group());
  });
  q.wait_and_throw();
  for (long each : sums) CHECK_EQ(each, 100);
}

TEST_CASE("a lock works over a range even if its address is read in each round") {
  check::shared_array<int> locks(1);
  check::shared_array<int *> table(1, locks.data());
  check::shared_array<float> sums(1);
  check::queue()
      .parallel_for(100,
                    [lock = table.data(), sum = sums.data()](sycl::id<1> i) {
                      // This makes widening pay.
                      float work = float(i[0]);
                      for (int round = 0; round < 200; ++round) work = work * 0.5f + 1;
                      while (counter(**lock).exchange(1) != 0) {
                      }
                      *sum += work;
                      counter(**lock).store(0);
                    })
      .wait_and_throw();
  CHECK_EQ(sums[0], 200);
}

TEST_CASE("the clock advances") {
  if (!check::queue().get_device().has(sycl::aspect::ext_oneapi_clock_sub_group))
    return check::skip("it has no clock");
  check::shared_array<int> cells(1);
  check::in_groups(space, [cell = cells.data()](int &failed, sycl::nd_item<1>) {
    const std::uint64_t start = ext::clock(), device_start = ext::clock<ext::clock_scope::device>();
    // Arm's clock, above all in an emulator, can take many rounds to tick.
    for (int round = 0; round < 100'000 && ext::clock() <= start; ++round) counter(*cell) += 1;
    EXPECT(ext::clock() > start && ext::clock<ext::clock_scope::device>() >= device_start);
  });
}

int main() { return check::run_cases(); }
