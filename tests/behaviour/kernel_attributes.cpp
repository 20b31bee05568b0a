// Kernel attributes, and the rules for optional kernel features.
#include "kernel_check.hpp"

using namespace sycl;

template <int Size> struct SubGroups {
  unsigned *seen;
  [[intel::reqd_sub_group_size(Size), intel::kernel_args_restrict]] void
  operator()(nd_item<1> item) const {
    const sub_group lanes = item.get_sub_group();
    const unsigned all = reduce_over_group(item.get_group(), 1u, plus<>());
    seen[item.get_global_id(0)] =
        reduce_over_group(lanes, 1u, plus<>()) + all * select_from_group(lanes, all, Size - 1);
  }
};

template <int Size> void check_sub_groups() {
  check::shared_array<unsigned> seen(64);
  const auto launch = [&] {
    check::queue().parallel_for(nd_range<1>(64, 64), SubGroups<Size>{seen.data()}).wait();
  };
  const auto sizes = check::queue().get_device().get_info<info::device::sub_group_sizes>();
  const bool is_offered = std::count(sizes.begin(), sizes.end(), Size) != 0;
  CHECK_EQ(is_compatible<SubGroups<Size>>(check::queue().get_device()), is_offered);
  if (!is_offered) {
    CHECK_THROWS(errc::kernel_not_supported, launch());
    return;
  }
  launch();
  for (unsigned each : seen) CHECK_EQ(each, Size + 64 * 64);
}

TEST_CASE("a required sub-group size is given or refused") {
  check_sub_groups<8>();
  check_sub_groups<32>();
  check_sub_groups<7>();
}

#define FOUR_BY_TWO [[sycl::reqd_work_group_size(4, 2)]] [[sycl::work_group_size_hint(4, 2)]]

TEST_CASE("only the required work-group size is launched") {
  check::shared_array<std::size_t> seen(1);
  const auto kernel = [out = seen.data()](nd_item<2> item) noexcept FOUR_BY_TWO {
    if (item.get_global_linear_id() == 0) *out = item.get_local_range(0);
  };
  const auto launch = [&](range<2> local) {
    check::queue().parallel_for(nd_range<2>({4, 4}, local), kernel).wait();
  };
  launch({4, 2});
  CHECK_EQ(seen[0], 4);
  CHECK_THROWS(errc::nd_range, launch({2, 4}));
}

TEST_CASE("a work-group size that no device has compiles, and is not supported") {
  const auto kernel = [](nd_item<1>) [[sycl::reqd_work_group_size(4294967295u)]] {};
  CHECK_THROWS(errc::kernel_not_supported, check::queue().parallel_for(nd_range<1>(1, 1), kernel));
}

#if __has_cpp_attribute(sycl::reqd_work_group_size)
#define REQUIRED(...) sycl::reqd_work_group_size(__VA_ARGS__)
#else
#define REQUIRED(...)
#endif

template <std::size_t... Sizes> struct DefinedLater {
  void operator() [[REQUIRED(Sizes...)]] (nd_item<sizeof...(Sizes)>) const;
};
template <std::size_t... Sizes>
void DefinedLater<Sizes...>::operator()(nd_item<sizeof...(Sizes)>) const {}

TEST_CASE("an attribute may be asked for, be a macro between brackets, and take a pack") {
  queue &q = check::queue();
  constexpr int two = 2;
  const auto by_name = [](nd_item<1>) [[sycl::reqd_work_group_size(two)]] {};
  CHECK_THROWS(errc::nd_range, q.parallel_for(nd_range<1>(4, 4), by_name));
  CHECK_THROWS(errc::nd_range, q.parallel_for(nd_range<1>(4, 4), [](auto) [[REQUIRED(2)]] {}));
  CHECK_THROWS(errc::nd_range, q.parallel_for(nd_range<2>({2, 2}, {2, 1}), DefinedLater<1, 2>()));
}

struct Hierarchical {
  std::size_t *out;
  void operator() [[sycl::reqd_work_group_size(6)]] (group<1> whole) const {
    whole.parallel_for_work_item([&](h_item<1> item) { out[item.get_local_id(0)] = 1; });
  }
};

TEST_CASE("a hierarchical kernel has the size that it requires") {
  check::shared_array<std::size_t> seen(7);
  const auto launch = [&](auto... size) {
    const Hierarchical kernel{seen.data()};
    check::queue().submit(
        [&](handler &h) { h.parallel_for_work_group(range(1), size..., kernel); });
    check::queue().wait();
  };
  launch();
  CHECK(seen[5] == 1 && seen[6] == 0);
  launch(range(6));
  CHECK_THROWS(errc::nd_range, launch(range(3)));
}

class Calls;
[[sycl::device_has(aspect::cpu, aspect::gpu)]] static void for_no_device() {}

TEST_CASE("device_has counts on a kernel and on what it calls") {
  queue &q = check::queue();
  CHECK_THROWS(errc::kernel_not_supported, q.single_task<Calls>([] { for_no_device(); }));
  CHECK(!is_compatible<Calls>(q.get_device()));
  const auto on_cpu = []() noexcept
      [[sycl::device_has(aspect::cpu), sycl::vec_type_hint(vec<int, 4>)]] {};
  if (q.get_device().is_cpu())
    q.single_task(on_cpu).wait();
  else
    CHECK_THROWS(errc::kernel_not_supported, q.single_task(on_cpu));
}

int main() { return check::run_cases(); }
