// The ratified Khronos extensions, and casts between address spaces.
#define SYCL2020_DISABLE_DEPRECATION_WARNINGS
#include "kernel_check.hpp"

#include <array>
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

TEST_CASE("a work-item that finds itself knows its offset") {
  const nd_range<2> space({4, 6}, {2, 3}, {5, 70});
  check::in_groups(space, [](int &failed, nd_item<2> item) {
    EXPECT(khr::this_nd_item<2>() == item && khr::this_nd_item<2>().get_offset() == id(5, 70));
  });
  check::shared_array<int> least(1, 1000);
  const auto kernel = [](nd_item<2>, auto &so_far) {
    so_far.combine(khr::this_nd_item<2>().get_global_id(1));
  };
  check::queue().parallel_for(space, reduction(least.data(), minimum<>()), kernel).wait();
  CHECK_EQ(least[0], 70);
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

// Whether a cast to `expected` succeeds, and no other does.
static bool is_only_in(access::address_space expected, const int *pointer) {
  return !!khr::dynamic_addrspace_cast<addrspace_global>(pointer) ==
             (expected == addrspace_global) &&
         !!khr::dynamic_addrspace_cast<addrspace_local>(pointer) == (expected == addrspace_local) &&
         !!khr::dynamic_addrspace_cast<addrspace_private>(pointer) ==
             (expected == addrspace_private);
}

TEST_CASE("a checked cast knows the space of a pointer that was read from memory") {
  check::shared_array<int> lines(40, check::never_ran);
  const std::array<int, 3> captured{1, 2, 3};
  check::queue().submit([&](handler &h) {
    const local_accessor<int> first(3, h), tile(20, h);
    h.parallel_for(nd_range<1>(40, 20), [=, line = lines.data()](nd_item<1> item) {
      const std::size_t i = item.get_global_id(0), place = item.get_local_id(0);
      int failed = 0, own[5] = {}, other = 0;
      const int *volatile pointers[] = {line + i,    &first[0], &tile[place],
                                        own + i % 5, &other,    &captured[i % 3]};
      const access::address_space spaces[] = {addrspace_global,  addrspace_local,
                                              addrspace_local,   addrspace_private,
                                              addrspace_private, addrspace_private};
      group_barrier(item.get_group());
      for (std::size_t n = i; n < i + 6; ++n) EXPECT(is_only_in(spaces[n % 6], pointers[n % 6]));
      line[i] = failed;
    });
  });
  check::queue().wait();
  check::report(lines, __FILE__);
}

TEST_CASE("a hierarchical kernel's variables are local at the group's scope, and else private") {
  check::shared_array<int> lines(16, check::never_ran);
  check::queue().submit([&](handler &h) {
    h.parallel_for_work_group(range(2), range(8), [line = lines.data()](group<1> whole) {
      int common = 0;
      private_memory<int> kept(whole);
      whole.parallel_for_work_item([&](h_item<1> item) {
        int failed = 0, own = 0;
        const int *volatile pointers[] = {&common, &own, &kept(item), line};
        EXPECT(is_only_in(addrspace_local, &common) && is_only_in(addrspace_local, pointers[0]));
        EXPECT(is_only_in(addrspace_private, &own) && is_only_in(addrspace_private, pointers[1]));
        EXPECT(is_only_in(addrspace_private, pointers[2]));
        EXPECT(is_only_in(addrspace_global, pointers[3]));
        line[item.get_global_id(0)] = failed;
      });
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
