// Runs a generated kernel on the device and on host threads, and compares what they wrote.
//
// A kernel is a struct with `template <class Item> static void run(Item)`. The host's side has one
// real thread for each work-item of a group, so it owes nothing to the kernel compiler.
#pragma once

#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <pthread.h>
#include <thread>
#include <vector>

namespace random_kernel {

using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;

constexpr u32 inputs = 4096;
// Each work-item owns this many words of the output.
constexpr u32 outputs = 8;

struct item_base {
  const u32 *in;
  u32 *out;
  u32 *local;
  std::size_t id, count, row, column;
  u32 local_id, group, size;
};

struct range_item : item_base {};

struct device_item : item_base {
  sycl::nd_item<2> item;

  void barrier() const { sycl::group_barrier(item.get_group()); }
  u32 sum(u32 x) const { return sycl::reduce_over_group(item.get_group(), x, sycl::plus<>()); }
  u32 scan(u32 x) const {
    return sycl::exclusive_scan_over_group(item.get_group(), x, sycl::plus<>());
  }
  u32 broadcast(u32 x, u32 from) const { return sycl::group_broadcast(item.get_group(), x, from); }
  u32 sub_max(u32 x) const {
    return sycl::reduce_over_group(item.get_sub_group(), x, sycl::maximum<>());
  }
  u32 sub_select(u32 x, u32 from) const {
    const sycl::sub_group lanes = item.get_sub_group();
    return sycl::select_from_group(lanes, x, from % lanes.get_local_linear_range());
  }
  u32 sub_size() const { return item.get_sub_group().get_max_local_range()[0]; }
  void add_local(u32 at, u32 x) const {
    sycl::atomic_ref<u32, sycl::memory_order::relaxed, sycl::memory_scope::work_group>(local[at]) +=
        x;
  }
};

struct host_item : item_base {
  pthread_barrier_t *gate;
  u32 *shared;
  u32 lanes;

  void barrier() const { pthread_barrier_wait(gate); }
  u32 sum(u32 x) const { return fold(x, 0, size, std::plus<>()); }
  u32 scan(u32 x) const { return fold(x, 0, local_id, std::plus<>()); }
  u32 broadcast(u32 x, u32 from) const { return fold(x, from, from + 1, std::plus<>()); }
  u32 sub_max(u32 x) const { return fold(x, sub_begin(), sub_end(), sycl::maximum<>()); }
  u32 sub_select(u32 x, u32 from) const {
    return broadcast(x, sub_begin() + from % (sub_end() - sub_begin()));
  }
  u32 sub_size() const { return lanes; }
  void add_local(u32 at, u32 x) const { __atomic_fetch_add(local + at, x, __ATOMIC_RELAXED); }

private:
  u32 sub_begin() const { return local_id / lanes * lanes; }
  u32 sub_end() const { return std::min(sub_begin() + lanes, size); }

  template <class Combine> u32 fold(u32 x, u32 begin, u32 end, Combine combine) const {
    shared[local_id] = x;
    barrier();
    u32 result = 0;
    for (u32 i = begin; i < end; ++i) result = combine(result, shared[i]);
    barrier();
    return result;
  }
};

class bench {
public:
  bench() {
    u32 state = 12345;
    for (u32 i = 0; i < inputs; ++i) in_[i] = (state = state * 1664525u + 1013904223u) >> i % 29;
  }

  template <class Kernel> void check_range(std::size_t rows, std::size_t columns) {
    const std::size_t count = rows * columns;
    const auto item_at = [in = in_, count, columns](u32 *out, std::size_t y, std::size_t x) {
      return range_item{{in, out, nullptr, y * columns + x, count, y, x, u32(x), u32(y), 1}};
    };
    u32 *got = fresh_output(count);
    queue_
        .parallel_for<Kernel>(sycl::range<2>(rows, columns),
                              [=](sycl::id<2> at) { Kernel::run(item_at(got, at[0], at[1])); })
        .wait_and_throw();
    std::vector<u32> want(count * outputs + 1);
    for (std::size_t i = 0; i < count; ++i)
      Kernel::run(item_at(want.data(), i / columns, i % columns));
    compare(Kernel::name, got, want);
  }

  template <class Kernel> void check_groups(u32 rows, u32 columns) {
    constexpr u32 groups = 3;
    const u32 size = rows * columns;
    const std::size_t count = groups * size;
    const auto item_at = [=, in = in_](u32 *out, u32 *local, u32 group, std::size_t y,
                                       std::size_t x) {
      const std::size_t within = y * columns + x;
      return item_base{in,          out,   local, group * size + within, count, y, x,
                       u32(within), group, size};
    };
    u32 *got = fresh_output(count);
    queue_.submit([&](sycl::handler &h) {
      sycl::local_accessor<u32> local(size, h);
      h.parallel_for<Kernel>(
          sycl::nd_range<2>({groups * rows, columns}, {rows, columns}), [=](sycl::nd_item<2> it) {
            Kernel::run(device_item{
                item_at(got, &local[0], it.get_group(0), it.get_local_id(0), it.get_local_id(1)),
                it});
          });
    });
    queue_.wait_and_throw();

    // A kernel that depends on the size of sub-groups leaves it in the last word.
    const u32 lanes = std::max(got[count * outputs], 1u);
    std::vector<u32> want(count * outputs + 1), local(size), shared(size);
    pthread_barrier_t gate;
    pthread_barrier_init(&gate, nullptr, size);
    std::vector<std::thread> threads;
    for (u32 i = 0; i < size; ++i)
      threads.emplace_back([&, i] {
        for (u32 group = 0; group < groups; ++group) {
          const item_base base =
              item_at(want.data(), local.data(), group, i / columns, i % columns);
          Kernel::run(host_item{base, &gate, shared.data(), lanes});
          pthread_barrier_wait(&gate);
        }
      });
    for (std::thread &thread : threads) thread.join();
    compare(Kernel::name, got, want);
  }

  int finish() const {
    std::puts(wrong_ ? "some kernels are wrong" : "ok");
    return wrong_;
  }

private:
  u32 *fresh_output(std::size_t count) {
    u32 *out = sycl::malloc_shared<u32>(count * outputs + 1, queue_);
    std::fill_n(out, count * outputs + 1, 0);
    return out;
  }

  void compare(const char *name, u32 *got, const std::vector<u32> &want) {
    const auto [at, other] = std::mismatch(want.begin(), want.end(), got);
    if (at != want.end()) {
      std::printf("%s: word %td is %u, not %u\n", name, at - want.begin(), *other, *at);
      wrong_ = true;
    }
    sycl::free(got, queue_);
  }

  sycl::queue queue_;
  u32 *in_ = sycl::malloc_shared<u32>(inputs, queue_);
  bool wrong_ = false;
};

} // namespace random_kernel
