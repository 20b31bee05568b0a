// Sub-groups of 16, which an NVIDIA GPU makes from halves of warps.
#include "kernel_check.hpp"

#include <cstdlib>

namespace ext = sycl::ext::oneapi;

struct Collectives {
  int *lines;

  [[sycl::reqd_sub_group_size(16)]] void operator()(sycl::nd_item<1> item) const {
    const sycl::sub_group own = item.get_sub_group();
    const sycl::group<1> all = item.get_group();
    const int id = item.get_local_id(0), items = item.get_local_range(0);
    const int lane = id % 16, first = id - lane, size = std::min(16, items - first);
    const sycl::plus<> plus;
    int failed = 0;

    EXPECT(int(own.get_local_linear_id()) == lane && int(own.get_group_linear_id()) == id / 16);
    EXPECT(int(own.get_local_linear_range()) == size && own.get_max_local_range()[0] == 16);
    EXPECT(int(own.get_group_linear_range()) == (items + 15) / 16);
    EXPECT(sycl::reduce_over_group(own, id, plus) == size * first + size * (size - 1) / 2);
    EXPECT(sycl::exclusive_scan_over_group(own, 2, plus) == 2 * lane);
    EXPECT(sycl::group_broadcast(own, std::int64_t{id} << 32, 1) == std::int64_t{first + 1} << 32);
    EXPECT(sycl::permute_group_by_xor(own, id, 1) == (id ^ 1));
    EXPECT(sycl::reduce_over_group(all, float(id), plus) == float(items * (items - 1) / 2));
    EXPECT(sycl::inclusive_scan_over_group(all, id, plus) == id * (id + 1) / 2);
    EXPECT(sycl::group_broadcast(all, id, items - 1) == items - 1);
    // Only one half of each warp comes here.
    if (id / 16 % 2 == 1) {
      const auto votes = ext::group_ballot(own, lane == 1);
      EXPECT(votes.count() == 1 && votes.test(1));
      sycl::group_barrier(own);
      EXPECT(sycl::select_from_group(own, id, size - 1 - lane) == first + size - 1 - lane);
    }
    lines[item.get_global_id(0)] = failed;
  }
};

bool has_sub_groups_of_16() {
  const auto sizes = check::queue().get_device().get_info<sycl::info::device::sub_group_sizes>();
  return std::count(sizes.begin(), sizes.end(), 16) != 0;
}

TEST_CASE("each sub-group of 16 has its own ids and collectives") {
  if (!has_sub_groups_of_16()) return check::skip("no sub-groups of 16");
  for (const std::size_t items : {16, 48, 54, 128}) {
    const check::shared_array<int> lines(2 * items, check::never_ran);
    check::queue().parallel_for(sycl::nd_range<1>(2 * items, items), Collectives{lines.data()});
    check::queue().wait_and_throw();
    check::report(lines, __FILE__);
  }
}

// Two such groups share a warp in a large launch. Each sums a row of its own length.
struct Rows {
  int *lines;

  [[sycl::reqd_sub_group_size(16)]] void operator()(sycl::nd_item<2> item) const {
    const sycl::sub_group own = item.get_sub_group();
    const int row = item.get_group_linear_id(), lane = own.get_local_linear_id();
    const int length = row % 50;
    int failed = 0, sum = 0;

    EXPECT(lane == int(item.get_local_id(1)) && own.get_group_linear_id() == 0);
    EXPECT(own.get_local_linear_range() == 16 && own.get_group_linear_range() == 1);
    for (int column = lane; column < length; column += 16) sum += row + column;
    if (row % 3 != 0)
      EXPECT(sycl::reduce_over_group(item.get_group(), sum, sycl::plus<>()) ==
             length * row + length * (length - 1) / 2);
    EXPECT(sycl::exclusive_scan_over_group(item.get_group(), row, sycl::plus<>()) == lane * row);
    EXPECT(sycl::group_broadcast(item.get_group(), row + lane, 5) == row + 5);
    EXPECT(sycl::permute_group_by_xor(own, row + lane, 8) == row + (lane ^ 8));
    EXPECT(ext::group_ballot(own, lane < row % 16).count() == unsigned(row % 16));
    lines[item.get_global_linear_id()] = failed;
  }
};

TEST_CASE("work-groups of one such sub-group keep apart") {
  if (!has_sub_groups_of_16()) return check::skip("no sub-groups of 16");
  for (const sycl::range<2> size : {sycl::range<2>{1, 48}, {1, 16 * 1001}, {301, 16}, {77, 80}}) {
    const check::shared_array<int> lines(size.size(), check::never_ran);
    check::queue().parallel_for(sycl::nd_range<2>(size, {1, 16}), Rows{lines.data()});
    check::queue().wait_and_throw();
    check::report(lines, __FILE__);
  }
}

int main() {
  setenv("FALX_CUDA_HALF_WARPS", "1", 1);
  return check::run_cases();
}
