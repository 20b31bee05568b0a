// The ratified Khronos extensions, and casts between address spaces.
#include "kernel_check.hpp"

#include <thread>

using namespace sycl;

TEST_CASE("a work-item finds its groups, and sees them under the new names") {
  check::in_groups(nd_range<2>({4, 6}, {2, 3}), [](int &failed, nd_item<2> item) {
    EXPECT(khr::this_nd_item<2>() == item && khr::this_sub_group() == item.get_sub_group());
    const khr::work_group whole = khr::this_group<2>();
    EXPECT(whole.size() == 6 && whole.range() == range(2, 2));
    EXPECT(whole.linear_id() == item.get_group_linear_id() && group<2>(whole) == item.get_group());
    const auto member = khr::get_member_item(whole);
    EXPECT(member.id() == item.get_local_id() && member.size() == 1 && khr::leader_of(member));
    EXPECT(khr::leader_of(whole) == item.get_group().leader());
    const khr::sub_group lanes = item.get_sub_group();
    EXPECT(khr::get_member_item(lanes).linear_id() < lanes.size() &&
           lanes.size() <= lanes.max_size());
  });
}

TEST_CASE("a checked cast gives null for a pointer into another address space") {
  check::shared_array<int> lines(4, check::never_ran);
  check::queue().submit([&](handler &h) {
    const local_accessor<int> tile(4, h);
    h.parallel_for(nd_range<1>(4, 4), [=, line = lines.data()](nd_item<1> item) {
      const std::size_t i = item.get_global_id(0);
      int failed = 0, own = 0;
      int *const mixed = i == 0 ? &tile[i] : i == 1 ? line + i : &own;
      EXPECT((khr::dynamic_addrspace_cast<addrspace_local>(mixed) != nullptr) == (i == 0));
      EXPECT((khr::dynamic_addrspace_cast<addrspace_global>(mixed) != nullptr) == (i == 1));
      EXPECT((khr::dynamic_addrspace_cast<addrspace_private>(mixed) != nullptr) == (i > 1));
      EXPECT(khr::dynamic_addrspace_cast<addrspace_generic>(line).get() == line);
      EXPECT(khr::static_addrspace_cast<addrspace_global>(line).get() == line);
      line[i] = failed;
    });
  });
  check::queue().wait();
  check::report(lines, __FILE__);
}

TEST_CASE("a flushed queue empties without a wait") {
  queue &q = check::queue();
  std::atomic<bool> may_end{false};
  q.submit([&](handler &h) {
    h.host_task([&] {
      while (!may_end) std::this_thread::yield();
    });
  });
  q.single_task([] {});
  CHECK(!q.khr_empty());
  may_end = true;
  q.khr_flush();
  while (!q.khr_empty()) std::this_thread::yield();
}

TEST_CASE("a platform gives its default context, and a device its most work-groups") {
  const device own = check::queue().get_device();
  CHECK(own.get_platform().khr_get_default_context() == check::queue().get_context());
  CHECK(own.get_info<khr::info::device::max_work_group_range<2>>()[0] > 65535);
  CHECK(own.get_info<khr::info::device::max_work_group_range_size>() > 65535);
}

int main() { return check::run_cases(); }
