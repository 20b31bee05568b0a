// DPC++'s extensions for launching kernels, and for what a launch gives them.

#define SYCL2020_DISABLE_DEPRECATION_WARNINGS
#include "kernel_check.hpp"

#include <numeric>

namespace oneapi = sycl::ext::oneapi;
namespace ext = oneapi::experimental;
using check::queue;
using check::shared_array;
using sycl::errc;

using one_order = decltype(ext::properties{ext::work_group_size<8, 8>, ext::sub_group_size<16>});
SAME_TYPE(ext::properties(ext::sub_group_size<16>, ext::work_group_size<8, 8>), one_order);
SAME_TYPE(ext::properties{}, ext::empty_properties_t);
static_assert(one_order::get_property<ext::work_group_size_key>()[1] == 8);
static_assert(one_order::get_property<ext::sub_group_size_key>().value == 16);
static_assert(one_order::get_property<ext::sub_group_size_key>() != ext::sub_group_size<8>);
static_assert(!one_order::has_property<ext::device_has_key>());
static_assert(ext::device_has<sycl::aspect::gpu>.value[0] == sycl::aspect::gpu);
static_assert(ext::is_property_list_v<one_order> && !ext::is_property_list_v<int>);
static_assert(ext::properties{ext::work_group_scratch_size(7), ext::full_group}
                  .get_property<ext::work_group_scratch_size>() == 7);

struct at_most_eight {
  int *out;
  void operator()(sycl::nd_item<1> item) const { out[item.get_global_id(0)] = 5; }
  auto get(ext::properties_tag) const { return ext::properties{ext::max_work_group_size<8>}; }
};

struct two_by_four {
  int *out;
  void operator()(sycl::nd_item<2> item) const { out[item.get_global_linear_id()] = 6; }
  auto get(ext::properties_tag) { return ext::properties{ext::work_group_size<2, 4>}; }
};

TEST_CASE("a kernel's properties bind its launches, from get and as an argument") {
  shared_array<int> out(16);
  queue().parallel_for(sycl::nd_range<1>(16, 8), at_most_eight{out.data()}).wait();
  CHECK_EQ(out[15], 5);
  CHECK_THROWS(errc::nd_range, queue().parallel_for(sycl::nd_range<1>(16, 16), at_most_eight{}));
  ext::nd_launch(queue(), sycl::nd_range<2>({4, 4}, {2, 4}), two_by_four{out.data()});
  queue().wait();
  CHECK_EQ(out[15], 6);
  CHECK_THROWS(errc::nd_range,
               ext::nd_launch(queue(), sycl::nd_range<2>({4, 4}, {4, 2}), two_by_four{}));

  const auto kernel = [](sycl::nd_item<1>) {};
  const sycl::nd_range<1> space(8, 4);
  queue().parallel_for(space, ext::properties{ext::work_group_size<4>}, kernel);
  CHECK_THROWS(errc::nd_range,
               queue().parallel_for(space, ext::properties{ext::work_group_size<8>}, kernel));
  CHECK_THROWS(
      errc::nd_range,
      queue().parallel_for(space, ext::properties{ext::max_linear_work_group_size<2>}, kernel));
  // The function's own properties still count beside those of the launch.
  CHECK_THROWS(errc::nd_range, queue().parallel_for(sycl::nd_range<1>(16, 16),
                                                    ext::properties{ext::work_group_size_hint<16>},
                                                    at_most_eight{}));
  CHECK_THROWS(errc::kernel_not_supported,
               queue().single_task(sycl::event(),
                                   ext::properties{ext::device_has<sycl::aspect::custom>}, [] {}));
}

template <unsigned Size> void check_sub_group_size() {
  shared_array<unsigned> seen(1);
  const auto launch = [&] {
    queue()
        .parallel_for(sycl::nd_range<1>(64, 64), ext::properties{ext::sub_group_size<Size>},
                      sycl::reduction(seen.data(), sycl::maximum<>()),
                      [](sycl::nd_item<1> item, auto &most) {
                        most.combine(item.get_sub_group().get_local_linear_range());
                      })
        .wait();
  };
  const auto sizes = queue().get_device().get_info<sycl::info::device::sub_group_sizes>();
  if (std::count(sizes.begin(), sizes.end(), Size) == 0) {
    CHECK_THROWS(errc::kernel_not_supported, launch());
  } else {
    launch();
    CHECK_EQ(seen[0], Size);
  }
}

TEST_CASE("the sub_group_size property chooses the size") {
  check_sub_group_size<4>();
  check_sub_group_size<32>();
}

TEST_CASE("the enqueue functions work on queues and on handlers") {
  shared_array<int> a(64), b(64), sum(1);
  int *x = a.data(), *y = b.data();
  const sycl::queue q = queue();
  ext::fill(q, x, 2, 64);
  ext::memset(q, y, 0, 64 * sizeof(int));
  ext::parallel_for(q, 64, [=](sycl::id<1> i) { x[i] += i; });
  ext::submit(q, [&](sycl::handler &h) { ext::copy(h, x, y, 32); });
  ext::memcpy(q, y + 32, x, 4);
  ext::prefetch(q, y, 4);
  ext::barrier(q);
  ext::single_task(q, [=] { y[33] = 1000; });
  const sycl::event summed = ext::submit_with_event(q, [&](sycl::handler &h) {
    ext::parallel_for(
        h, ext::launch_config{sycl::range<2>(8, 8)},
        [=](sycl::item<2> i, auto &total) { total += y[i.get_linear_id()]; },
        sycl::reduction(sum.data(), sycl::plus<>()));
  });
  sycl::queue other(q.get_context(), q.get_device());
  ext::partial_barrier(other, {summed});
  other.wait();
  CHECK_EQ(sum[0], 32 * 2 + 31 * 16 + 2 + 1000);
}

ext::work_group_static<int[64]> tile;

// Both calls must see one variable.
static int exchange_with_group(sycl::group<1> g, int value) {
  ext::work_group_static<int> kept;
  sycl::group_barrier(g);
  const int old = kept;
  sycl::group_barrier(g);
  if (g.leader()) kept = value;
  return old;
}

TEST_CASE("static, scratch and accessed local memory are apart, and each group's own") {
  shared_array<int> lines(256, check::never_ran);
  ext::submit(queue(), [&](sycl::handler &h) {
    sycl::local_accessor<int> accessed(64, h);
    const ext::launch_config config{
        sycl::nd_range<1>(256, 64),
        ext::properties{ext::work_group_scratch_size(64 * sizeof(int))}};
    ext::nd_launch(h, config, [=, line = lines.data()](sycl::nd_item<1> item) {
      static ext::work_group_static<int[64]> second;
      int failed = 0;
      const int own = item.get_local_id(0), other = 63 - own, base = 100 * item.get_group(0);
      tile[own] = base + own, second[own] = -own, accessed[own] = 7;
      static_cast<int *>(ext::get_work_group_scratch_memory())[own] = base - own;
      exchange_with_group(item.get_group(), base + 1);
      EXPECT(exchange_with_group(item.get_group(), 0) == base + 1);
      EXPECT(tile[other] == base + other && (*&second)[other] == -other && accessed[other] == 7);
      EXPECT(static_cast<int *>(ext::get_work_group_scratch_memory())[other] == base - other);
      line[item.get_global_id(0)] = failed;
    });
  });
  queue().wait_and_throw();
  check::report(lines, __FILE__);
}

TEST_CASE("work_group_memory stands for a number or an array") {
  shared_array<int> sums(2);
  queue()
      .submit([&](sycl::handler &h) {
        ext::work_group_memory<int> total(h);
        ext::work_group_memory<int[][2]> pairs(8, h);
        h.parallel_for(sycl::nd_range<1>(16, 8), [=, out = sums.data()](sycl::nd_item<1> item) {
          pairs[item.get_local_id(0)][1] = item.get_global_id(0);
          sycl::group_barrier(item.get_group());
          if (!item.get_group().leader()) return;
          total = 0;
          for (int i = 0; i < 8; ++i) total += pairs[i][1];
          out[item.get_group(0)] = *&total;
        });
      })
      .wait();
  CHECK(sums[0] == 28 && sums[1] == 92);
}

TEST_CASE("scratch memory that is too large, or has no size, is an error") {
  const auto kernel = [](sycl::nd_item<1>) {
    *static_cast<volatile int *>(ext::get_work_group_scratch_memory()) = 1;
  };
  const sycl::nd_range<1> space(1, 1);
  CHECK_THROWS(
      errc::memory_allocation,
      queue().parallel_for(space, ext::properties{ext::work_group_scratch_size(1 << 30)}, kernel));
  sycl::queue q(queue().get_device(),
                [](sycl::exception_list errors) { std::rethrow_exception(*errors.begin()); });
  CHECK_THROWS(errc::kernel, q.parallel_for(space, kernel).wait_and_throw());
}

TEST_CASE("free-function queries agree with the argument beside an offset or a reduction") {
  shared_array<int> wrong(1), ran(1);
  const auto count = [](int *counter) {
    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*counter)++;
  };
  int *wrongs = wrong.data(), *runs = ran.data();
  queue().submit([&](sycl::handler &h) {
    h.parallel_for(sycl::range<2>(3, 50), sycl::id<2>(7, 9),
                   [=](sycl::item<2> item) { count(ext::this_item<2>() == item ? runs : wrongs); });
  });
  queue().parallel_for(sycl::nd_range<2>({4, 6}, {2, 3}, {5, 1}), [=](sycl::nd_item<2> item) {
    count(sycl::khr::this_nd_item<2>() == item && ext::this_id<2>() == item.get_global_id()
              ? runs
              : wrongs);
  });
  queue().parallel_for(sycl::range<3>(5, 7, 301), sycl::reduction(runs, sycl::plus<>()),
                       [=](sycl::item<3> item, auto &right) {
                         const sycl::nd_item<3> alone = oneapi::this_work_item::get_nd_item<3>();
                         right += ext::this_item<3>() == item &&
                                  alone.get_global_id() == item.get_id() &&
                                  alone.get_group_linear_id() == item.get_linear_id() &&
                                  alone.get_local_range().size() == 1;
                       });
  queue().wait_and_throw();
  CHECK_EQ(wrong[0], 0);
  CHECK_EQ(ran[0], 150 + 24 + 5 * 7 * 301);
}

TEST_CASE("a group loads and stores blocks, blocked and striped") {
  shared_array<int> from(120), to(120);
  std::iota(from.begin(), from.end(), 0);
  const int *in = from.data();
  int *out = to.data();
  check::in_groups(sycl::nd_range<1>(40, 40), [=](int &failed, sycl::nd_item<1> item) {
    const int own = item.get_local_id(0);
    const sycl::sub_group lanes = item.get_sub_group();
    float one;
    int blocked[3];
    sycl::int3 striped;
    ext::group_load(lanes, in + 3, one);
    ext::group_load(item.get_group(), in, sycl::span(blocked));
    ext::group_load(
        item.get_group(), in, striped,
        ext::properties{ext::data_placement_striped, ext::contiguous_memory, ext::alignment<16>});
    EXPECT(lanes.load(in + 3) == one &&
           lanes.load<2>(in + 3)[1] == one + lanes.get_max_local_range()[0]);
    EXPECT(one == 3 + lanes.get_local_linear_id());
    EXPECT(blocked[0] == 3 * own && blocked[2] == 3 * own + 2);
    EXPECT(check::holds(striped, own, own + 40, own + 80));
    ext::group_store(item.get_group(), striped, out);
    EXPECT(out[3 * (39 - own) + 1] == 79 - own);
    ext::group_store(item.get_group(), sycl::span(blocked), out,
                     ext::properties{ext::data_placement_striped});
    ext::group_store(item.get_group(), -own, out);
    EXPECT(out[39 - own] == own - 39 && out[40 + own] == 3 * own + 1);
  });
}

TEST_CASE("dot_acc takes bytes as signed or not, as its arguments are") {
  check::on_host_and_device([](int &failed, int one) {
    const sycl::vec<std::int8_t, 4> a(-one, 2, -128, 4);
    const sycl::vec<std::uint8_t, 4> b(255, one, 2, 3);
    EXPECT(oneapi::dot_acc(a, b, 10) == -255 + 2 - 256 + 12 + 10);
    EXPECT(oneapi::dot_acc(-one, -one, 0) == 4 && oneapi::dot_acc(-one, ~0u, one) == -1019);
    EXPECT(oneapi::dot_acc(0x01020304u * one, ~0u, 0) == 2550);
  });
}

TEST_CASE("device and host pointers are global pointers") {
  shared_array<int> data(1, 3);
  check::on_host_and_device([address = data.data()](int &failed, int) {
    const sycl::ext::intel::device_ptr<int> device = address;
    const sycl::global_ptr<const int> global = device;
    const sycl::ext::intel::host_ptr<void> untyped = address;
    EXPECT(*global == 3 && *static_cast<sycl::ext::intel::host_ptr<int>>(untyped) == 3);
    EXPECT(sycl::address_space_cast<sycl::addrspace::ext_intel_global_device_space,
                                    sycl::access::decorated::no>(address) == address);
    EXPECT(ext::cuda::ldg(address) == 3 && ext::native::exp2(float(*address)) == 8);
    EXPECT(oneapi::plus<>()(*device, oneapi::maximum<int>()(1, 2)) == 5);
  });
}

TEST_CASE("a host task reaches a device accessor that it holds on the heap") {
  sycl::buffer<int> buffer(1);
  queue().submit([&](sycl::handler &h) { h.fill(sycl::accessor(buffer, h), 2); });
  queue().submit([&](sycl::handler &h) {
    h.host_task([held = std::vector{sycl::accessor(buffer, h)}] { held[0][0] += 5; });
  });
  CHECK_EQ(sycl::host_accessor(buffer)[0], 7);
}

int main() { return check::run_cases(); }
