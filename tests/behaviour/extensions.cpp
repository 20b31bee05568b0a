// The extensions that come from DPC++.

#include "kernel_check.hpp"

#include <atomic>
#include <thread>

namespace oneapi = sycl::ext::oneapi;
using namespace oneapi::experimental;
using check::queue;
using check::shared_array;

TEST_CASE("group-local objects are apart from each other and from local accessors") {
  struct counter {
    int value = 5;
  };
  shared_array<int> lines(96, check::never_ran);
  queue().submit([line = lines.data()](sycl::handler &group) {
    sycl::local_accessor<int> third(48, group);
    group.parallel_for(sycl::nd_range<1>(96, 48), [=](sycl::nd_item<1> item) {
      const auto g = item.get_group();
      auto &zeroed = *oneapi::group_local_memory<int[100]>(g);
      auto &second = *oneapi::group_local_memory_for_overwrite<int[48]>(g);
      const auto given = oneapi::group_local_memory<long>(g, 7 + g[0]);
      const auto constructed = oneapi::group_local_memory_for_overwrite<counter>(g);
      const int i = item.get_local_id(0), mirror = 47 - i;
      int failed = 0;
      EXPECT(zeroed[i] == 0 && zeroed[i + 52] == 0);
      zeroed[i] = i, second[i] = 100 + i, third[i] = 200 + i;
      sycl::group_barrier(g);
      EXPECT(zeroed[mirror] == mirror && second[mirror] == 100 + mirror);
      EXPECT(third[mirror] == 200 + mirror);
      EXPECT(*given == long(7 + g[0]) && constructed->value == 5);
      line[item.get_global_id(0)] = failed;
    });
  });
  queue().wait_and_throw();
  check::report(lines, __FILE__);
}

TEST_CASE("group-local objects count against the device's local memory") {
  const auto too_much = [](sycl::nd_item<1> item) {
    (*oneapi::group_local_memory_for_overwrite<char[1 << 30]>(item.get_group()))[0] = 1;
  };
  CHECK_THROWS(sycl::errc::memory_allocation,
               queue().parallel_for(sycl::nd_range<1>(1, 1), too_much));
}

TEST_CASE("ballots, masks and free queries agree with the nd_item, in a short sub-group too") {
  shared_array<int> lines(2 * 37, check::never_ran);
  queue().parallel_for(
      sycl::nd_range<2>({2, 37}, {1, 37}), [line = lines.data()](sycl::nd_item<2> item) {
        int failed = 0;
        const sycl::sub_group lanes = oneapi::this_work_item::get_sub_group();
        EXPECT(lanes == item.get_sub_group() && oneapi::this_work_item::get_nd_item<2>() == item);
        EXPECT(oneapi::this_work_item::get_work_group<2>() == item.get_group());
        EXPECT(this_id<2>() == item.get_global_id());

        const unsigned size = lanes.get_local_linear_range(), own = lanes.get_local_linear_id();
        oneapi::sub_group_mask mask = oneapi::group_ballot(lanes, own % 3 == 0);
        EXPECT(mask.size() == lanes.get_max_local_range()[0] && mask.count() == (size + 2) / 3);
        EXPECT(mask.find_low() == 0 && mask.find_high() == (size - 1) / 3 * 3);
        EXPECT(mask[own] == (own % 3 == 0) && (mask | ~mask).all() && (mask & ~mask).none());
        EXPECT(oneapi::group_ballot(lanes).count() == size);
        EXPECT((mask << mask.size()).find_low() == mask.size());
        mask[0].flip();
        EXPECT(mask.count() == (size - 1) / 3);
        line[item.get_global_linear_id()] = failed;
      });
  queue().wait_and_throw();
  check::report(lines, __FILE__);
}

TEST_CASE("bits go in and out of a mask at any position") {
  oneapi::sub_group_mask mask(0xff00000000000001);
  mask.insert_bits(sycl::marray<signed char, 2>(-2, 0x12), 52);
  sycl::marray<unsigned, 3> words;
  mask.extract_bits(words);
  CHECK(words[0] == 1 && words[1] == 0x2fe00000 && words[2] == 0);
  mask.reset_high();
  mask.reset_low();
  CHECK((mask >> 52) == oneapi::sub_group_mask(0xfe));
}

TEST_CASE("a vec converts to and from bfloat16 as a floating-point type, in every mode") {
  check::on_host_and_device([](int &failed, int one) {
    using sycl::ext::oneapi::bfloat16, sycl::rounding_mode;
    const sycl::float2 x{0.3f * one, -0.3f};
    const auto nearest = x.convert<bfloat16>(), inner = x.convert<bfloat16, rounding_mode::rtz>();
    EXPECT(float(nearest[0]) == 0.30078125f && float(nearest[1]) == -0.30078125f);
    EXPECT(float(inner[0]) == 0.298828125f && float(inner[1]) == -0.298828125f);
    EXPECT(check::holds(nearest.convert<int, rounding_mode::rtp>(), 1, 0));
    EXPECT(float(sycl::int2{257 * one}.convert<bfloat16, rounding_mode::rtp>()[0]) == 258);
  });
}

TEST_CASE("bfloat16 rounds to nearest even, and its fma rounds once") {
  check::on_host_and_device([](int &failed, int one) {
    const auto bits = [](bfloat16 value) { return sycl::bit_cast<std::uint16_t>(value); };
    const auto from = [one](unsigned wide) { return bfloat16(sycl::bit_cast<float>(wide * one)); };
    EXPECT(bits(from(0x3f808000)) == 0x3f80 && bits(from(0x3f818000)) == 0x3f82);
    EXPECT(bits(from(0x3f808001)) == 0x3f81 && bits(from(0x7f7fffff)) == 0x7f80);
    EXPECT(oneapi::isnan(from(0x7f800001)) && oneapi::isnan(from(0xffffffff)));

    bfloat16 x = 3 * one;
    static_assert(std::is_same_v<decltype(x * 2.0), bfloat16>);
    EXPECT(x + x == 6 && 2 * x - 1.0f == 5 && -x < 0.0 && x / bfloat16(2) == 1.5f);
    EXPECT(x++ == 3 && (x *= 4) == 16);
    EXPECT(sqrt(x) == 4 && log2(x) == 4 && fmax(x, from(0x7fc00000)) == x);
    EXPECT(oneapi::floor(sycl::marray<bfloat16, 2>(x / 3, -x / 3))[1] == -6);

    // 17 * 17 is halfway between 288 and 290, so the least addend decides.
    const bfloat16 a = 17 * one, tiny = 1e-30f;
    EXPECT(fma(a, a, tiny) == 290 && fma(a, a, -tiny) == 288 && fma(-a, a, -tiny) == -290);
  });
  // A device need not have `half`.
  CHECK(sycl::half(bfloat16(1.5f)) == 1.5f && bfloat16(sycl::half(257)) == 256);
}

device_global<int> total;
static device_global<int[4], decltype(properties(device_image_scope))> digits{1, 2, 3, 4};
const device_global<float[2][2]> weights{0.5, 1.5, 2.5, 3.5};
struct settings {
  static inline device_global<sycl::int2, decltype(properties(host_access_write))> pair;
};

TEST_CASE("a device_global starts with its value, and keeps what kernels and copies write") {
  const sycl::int2 pair(10, 20);
  queue().copy(&pair, settings::pair);
  for (int round = 0; round < 2; ++round)
    queue().parallel_for(100, [](sycl::id<1> i) {
      sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(total.get()) +=
          digits[i % 4] + settings::pair.get().y() + int(weights[1][i % 2]);
    });
  int sum = 0, tail[2] = {};
  const sycl::event read = queue().copy(total, &sum);
  queue().single_task([] { digits[3] = total, total = -1; });
  queue().memcpy(tail, digits, sizeof tail, 2 * sizeof(int), {read, read}).wait_and_throw();
  CHECK_EQ(sum, 2 * (250 + 2000 + 250));
  CHECK(tail[0] == 3 && tail[1] == sum);
  CHECK_THROWS(sycl::errc::invalid, queue().copy(tail, digits, 2, 3));
}

TEST_CASE("each context has its own device_global, beside accessors and reductions") {
  sycl::queue other(sycl::context(queue().get_device()), queue().get_device());
  const int nine = 9;
  queue().copy(&nine, total).wait();
  sycl::buffer<int> sum(1), seen(2);
  other.submit([&](sycl::handler &group) {
    sycl::accessor out(seen, group, sycl::no_init);
    const auto fresh = sycl::property::reduction::initialize_to_identity();
    group.parallel_for(2, sycl::reduction(sum, group, sycl::plus<>(), fresh),
                       [=](sycl::id<1> i, auto &all) { out[i] = total, all += digits[i + 2]; });
  });
  CHECK_EQ(sycl::host_accessor(seen)[1], 0);
  CHECK_EQ(sycl::host_accessor(sum)[0], 7);
}

TEST_CASE("a barrier holds later commands until earlier or listed ones end, but not the host") {
  for (const bool with_list : {false, true}) {
    sycl::queue held(queue().get_device()), another(queue().get_device());
    shared_array<int> value(1);
    std::atomic<bool> may_end{false};
    const sycl::event slow = (with_list ? another : held).submit([&](sycl::handler &group) {
      group.host_task([&] {
        while (!may_end) std::this_thread::yield();
        value[0] = 21;
      });
    });
    const sycl::event barrier =
        with_list ? held.ext_oneapi_submit_barrier({slow}) : held.ext_oneapi_submit_barrier();
    held.single_task([data = value.data()] { *data *= 2; });
    CHECK(barrier.get_info<sycl::info::event::command_execution_status>() !=
          sycl::info::event_command_status::complete);
    may_end = true;
    held.wait_and_throw();
    CHECK_EQ(value[0], 42);
  }
}

int main() { return check::run_cases(); }
