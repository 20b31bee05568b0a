// `multi_ptr`, `span`, and copies between global and local memory.
#include "kernel_check.hpp"

#include <array>
#include <numeric>

using sycl::access::address_space;
using sycl::access::decorated;

static_assert(std::is_convertible_v<int *, sycl::global_ptr<int>>);
static_assert(!std::is_convertible_v<int *, sycl::raw_global_ptr<int>>);
static_assert(
    std::is_convertible_v<sycl::raw_local_ptr<int>, sycl::decorated_local_ptr<const void>>);
static_assert(!std::is_convertible_v<sycl::raw_local_ptr<const int>, sycl::raw_local_ptr<int>>);
static_assert(!std::is_convertible_v<sycl::raw_local_ptr<int>, sycl::raw_global_ptr<int>>);
static_assert(!std::is_convertible_v<sycl::raw_generic_ptr<int>, sycl::raw_global_ptr<int>>);
static_assert(!std::is_convertible_v<sycl::span<int>, sycl::span<int, 3>>);
static_assert(!std::is_constructible_v<sycl::span<int, 2>, std::array<int, 3> &>);

TEST_CASE("a multi_ptr behaves as the pointer that it holds") {
  check::on_host_and_device([](int &failed, int one) {
    int values[4] = {10, 20, 30, 40};
    auto p = sycl::address_space_cast<address_space::private_space, decorated::yes>(values);
    const auto start = p;
    EXPECT(*p++ == 10 && p[one] == 30 && *(p + 2u) == 40 && *--p == 10 && (p += one) > start);
    EXPECT(p - start == 1 && p != nullptr && nullptr < p && !sycl::raw_private_ptr<int>());

    const sycl::raw_private_ptr<void> erased = p;
    sycl::raw_generic_ptr<int> generic;
    generic = static_cast<sycl::raw_private_ptr<int>>(erased);
    EXPECT(*static_cast<sycl::raw_private_ptr<const int>>(generic) == 20);

    const sycl::private_ptr<int> legacy = values;
    const int *plain = legacy + 3;
    EXPECT(*plain == 40 && legacy == values && std::accumulate(legacy, legacy + 4, 0) == 100);
  });
}

TEST_CASE("a span views arrays and their parts") {
  check::on_host_and_device([](int &failed, int one) {
    std::array<int, 5> values{one, 2, 3, 4, 5};
    const sycl::span all{values};
    SAME_TYPE(all, const sycl::span<int, 5>);
    SAME_TYPE(all.subspan<2>(), sycl::span<int, 3>);
    const sycl::span<const int> middle = all.subspan(one, 3);
    all.last<2>()[0] = 9;
    EXPECT(middle.size() == 3 && middle.front() == 2 && middle.back() == 9);
    EXPECT(*all.rbegin() == 5 && all.first(0).empty() && sycl::as_bytes(middle).size() == 12);
    EXPECT(sycl::span(values.data(), values.data() + one).size_bytes() == 4);
  });
}

TEST_CASE("a group copies to local memory and back, with strides") {
  constexpr std::size_t groups = 3, count = 52;
  std::vector<int> source(groups * count * 2), target(groups * count * 3, -1);
  std::iota(source.begin(), source.end(), 0);
  {
    sycl::buffer from(source), to(target);
    check::queue().submit([&](sycl::handler &h) {
      sycl::accessor in(from, h, sycl::read_only);
      sycl::accessor out(to, h, sycl::read_write);
      sycl::local_accessor<int> tile(count, h);
      h.parallel_for(sycl::nd_range<2>({groups * 3, 4}, {3, 4}), [=](sycl::nd_item<2> item) {
        const auto g = item.get_group();
        const sycl::multi_ptr input = in;
        SAME_TYPE(input, const sycl::raw_global_ptr<const int>);
        const sycl::decorated_local_ptr<int> local = tile;
        g.wait_for(g.async_work_group_copy(local, input + g[0] * count * 2, count, 2));
        if (g.leader()) {
          sycl::int2 front, back;
          for (std::size_t i = 0; i < count / 4; ++i) {
            front.load(i, tile);
            back.load(count / 2 - 1 - i, local);
            back.swizzle<1, 0>().store(i, local);
            front.swizzle<1, 0>().store(count / 2 - 1 - i, tile);
          }
        }
        sycl::group_barrier(g);
        item.async_work_group_copy(sycl::global_ptr<int>(out) + g[0] * count * 3,
                                   sycl::local_ptr<int>(tile), count, 3)
            .wait();
      });
    });
  }
  for (std::size_t i = 0; i < target.size(); ++i) {
    const int mirrored = i / 3 / count * count + count - 1 - i / 3 % count;
    CHECK_EQ(target[i], i % 3 == 0 ? 2 * mirrored : -1);
  }
}

TEST_CASE("local memory is aligned for its type, up to the last byte that the device has") {
  sycl::queue &q = check::queue();
  check::shared_array<std::uintptr_t> address(1, 1);
  const std::size_t most = q.get_device().get_info<sycl::info::device::local_mem_size>();
  for (const std::size_t rest : {std::size_t{1}, std::size_t{24}, std::size_t{48}, most - 64}) {
    q.submit([&](sycl::handler &h) {
      const sycl::local_accessor<sycl::float16> wide(1, h);
      const sycl::local_accessor<char> bytes(rest, h);
      h.parallel_for(sycl::nd_range<1>(1, 1), [=, out = address.data()](sycl::nd_item<1>) {
        bytes[rest - 1] = 1;
        volatile auto start = reinterpret_cast<std::uintptr_t>(&wide[0]);
        *out = start;
      });
    });
    q.wait();
    CHECK_EQ(address[0] % alignof(sycl::float16), 0u);
  }
}

int main() { return check::run_cases(); }
