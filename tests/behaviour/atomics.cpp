// `atomic_ref`, fences and the legacy `atomic`.
#include "kernel_check.hpp"

#include <numeric>

using sycl::memory_order;
using sycl::memory_scope;

namespace {

template <class T, memory_order Order = memory_order::relaxed>
using device_ref = sycl::atomic_ref<T, Order, memory_scope::device>;

constexpr int work_items = 2001;

template <class T, memory_order Order> void check_contended_updates() {
  enum { sum, difference, least, greatest, by_exchange, swapped, swapped_out, bits, slot_count };
  check::shared_array<T> slots(slot_count), tickets(work_items);
  slots[difference] = 3 * work_items;
  slots[least] = 100;
  check::queue()
      .parallel_for(work_items,
                    [slot = slots.data(), ticket = tickets.data()](sycl::id<1> id) {
                      using ref = device_ref<T, Order>;
                      const int i = id;
                      ticket[i] = ref(slot[sum]).fetch_add(1);
                      ref(slot[difference]) -= 2;
                      // Negative for a signed type, and so the greatest for an unsigned one.
                      ref(slot[least]).fetch_min(static_cast<T>(i - 5));
                      ref(slot[greatest]).fetch_max(static_cast<T>(i - 5));
                      ref(slot[swapped_out]) += ref(slot[swapped]).exchange(i);
                      const ref counter(slot[by_exchange]);
                      T seen = counter.load();
                      while (!counter.compare_exchange_weak(seen, seen + 3)) {
                      }
                      if constexpr (std::is_integral_v<T>) ref(slot[bits]) ^= i * i;
                    })
      .wait_and_throw();

  CHECK_EQ(slots[sum], work_items);
  CHECK_EQ(slots[difference], work_items);
  CHECK_EQ(slots[least], std::is_signed_v<T> ? -5 : 0);
  CHECK_EQ(slots[greatest], std::is_signed_v<T> ? T(work_items - 6) : T(-1));
  CHECK_EQ(slots[by_exchange], 3 * work_items);
  CHECK_EQ(slots[swapped] + slots[swapped_out], work_items * (work_items - 1) / 2);
  std::sort(tickets.begin(), tickets.end());
  int squares = 0;
  for (int i = 0; i < work_items; ++i) {
    CHECK_EQ(tickets[i], i);
    squares ^= i * i;
  }
  if (std::is_integral_v<T>) CHECK_EQ(slots[bits], squares);
}

void expect_old_and_new_values(int &failed, int &number, float &real, double *&pointer) {
  const device_ref<int, memory_order::acq_rel> n(number);
  EXPECT((n = 12) == 12 && n++ == 12 && --n == 12 && (n &= 6) == 4 && (n |= 3) == 7);
  EXPECT(n.fetch_and(5) == 7 && n.fetch_or(8) == 5 && n.fetch_xor(1) == 13 && n == 12);
  int expected = 1;
  EXPECT(!n.compare_exchange_strong(expected, 2) && expected == 12);
  EXPECT(n.compare_exchange_strong(expected, INT32_MAX, memory_order::release,
                                   memory_order::acquire, memory_scope::system));
  EXPECT(++n == INT32_MIN && n.fetch_sub(INT32_MIN) == INT32_MIN && n == 0);

  // The comparison is of bits.
  const device_ref<float> r(real);
  r.store(-0.0f, memory_order::seq_cst);
  float zero = 0;
  EXPECT(!r.compare_exchange_strong(zero, 1) && r.compare_exchange_strong(zero, 1));
  EXPECT((r += 0.5f) == 1.5f && r.fetch_sub(2) == 1.5f && r.load() == -0.5f);

  const device_ref<double *> p(pointer);
  double *const start = p;
  EXPECT(p++ == start && (p += 3) == start + 4 && p.fetch_sub(2) == start + 4);
  EXPECT(p.exchange(nullptr) == start + 2 && p.load() == nullptr);
}

} // namespace

TEST_CASE("no contended update is lost, whatever the type and order") {
  check_contended_updates<int, memory_order::relaxed>();
  check_contended_updates<unsigned, memory_order::acq_rel>();
  check_contended_updates<long long, memory_order::seq_cst>();
  check_contended_updates<unsigned long, memory_order::relaxed>();
  check_contended_updates<float, memory_order::relaxed>();
  check_contended_updates<double, memory_order::acq_rel>();
}

TEST_CASE("fetches give the old value and operators the new, on the host too") {
  struct objects {
    int number;
    float real;
    double *pointer;
  };
  check::shared_array<double> pointees(5);
  check::shared_array<objects> own(10, {0, 0, pointees.data()});
  check::in_groups(sycl::nd_range<1>(9, 9),
                   [data = own.data()](int &failed, sycl::nd_item<1> item) {
                     objects &mine = data[item.get_global_id()];
                     expect_old_and_new_values(failed, mine.number, mine.real, mine.pointer);
                   });
  int failed_on_host = 0;
  expect_old_and_new_values(failed_on_host, own[9].number, own[9].real, own[9].pointer);
  CHECK_EQ(failed_on_host, 0);
}

TEST_CASE("atomics in local memory build a histogram") {
  constexpr int bins = 7, group_size = 50, count = 20 * group_size;
  check::shared_array<unsigned> histogram(bins);
  check::queue()
      .submit([&](sycl::handler &h) {
        sycl::local_accessor<unsigned> local(bins, h);
        h.parallel_for(sycl::nd_range<1>(count, group_size), [=, total = histogram.data()](
                                                                 sycl::nd_item<1> item) {
          const std::size_t id = item.get_local_id(0), i = item.get_global_id(0);
          if (id < bins) local[id] = 0;
          sycl::group_barrier(item.get_group());
          ++sycl::atomic_ref<unsigned, memory_order::relaxed, memory_scope::work_group,
                             sycl::access::address_space::local_space>(local[i * i % bins]);
          item.barrier(sycl::access::fence_space::local_space);
          if (id < bins)
            sycl::atomic_fetch_add(sycl::atomic<unsigned>(sycl::global_ptr<unsigned>(total + id)),
                                   local[id]);
        });
      })
      .wait_and_throw();
  unsigned expected[bins] = {};
  for (int i = 0; i < count; ++i) ++expected[i * i % bins];
  for (int bin = 0; bin < bins; ++bin) CHECK_EQ(histogram[bin], expected[bin]);
}

TEST_CASE("no update of global memory is lost, however narrow its scope") {
  constexpr unsigned bins = 35, groups = 20000, size = 64;
  check::shared_array<unsigned> counts(2 * bins);
  check::queue()
      .parallel_for(sycl::nd_range<1>(groups * size, size),
                    [count = counts.data()](sycl::nd_item<1> item) {
                      const unsigned bin = item.get_local_id(0);
                      if (bin >= bins) return;
                      sycl::atomic_ref<unsigned, memory_order::relaxed, memory_scope::work_group>{
                          count[bin]} += 1;
                      sycl::atomic_ref<unsigned, memory_order::acq_rel, memory_scope::sub_group>{
                          count[bins + bin]} += 1;
                    })
      .wait_and_throw();
  for (unsigned count : counts) CHECK_EQ(count, groups);
}

TEST_CASE("an atomic addition keeps subnormal numbers and the sign of zero") {
  const auto has = check::queue().get_device().get_info<sycl::info::device::single_fp_config>();
  if (!std::count(has.begin(), has.end(), sycl::info::fp_config::denorm))
    return check::skip("the device has no subnormal floats");
  // The start, what each of 64 work-items adds, and the sum.
  const float sums[][3] = {{0, 0x1p-140f, 0x1p-134f},
                           {0x1p-140f, 0, 0x1p-140f},
                           {-0.0f, 0, 0},
                           {-0.0f, -0.0f, -0.0f},
                           {0x1.0004p-114f, -0x1p-120f, 0x1p-128f},
                           {0x1p-127f, 0x1p-101f, 0x1p-95f},
                           {1, 0x1p-120f, 1}};
  for (const auto &[start, addend, sum] : sums) {
    check::shared_array<float> cells(2, start);
    check::queue()
        .parallel_for(64,
                      [cell = cells.data(), addend = addend](sycl::id<1>) {
                        device_ref<float>{cell[0]} += addend;
                        sycl::atomic_ref<float, memory_order::relaxed, memory_scope::system>{
                            cell[1]} += addend;
                      })
        .wait_and_throw();
    for (float cell : cells)
      CHECK_EQ(sycl::bit_cast<unsigned>(cell), sycl::bit_cast<unsigned>(sum));
  }
}

TEST_CASE("a variable of a hierarchical kernel's group can be atomic") {
  check::shared_array<int> counts(4);
  check::queue()
      .submit([&](sycl::handler &h) {
        h.parallel_for_work_group(
            sycl::range(4), sycl::range(32), [out = counts.data()](sycl::group<1> g) {
              int count = 0, cells[5] = {};
              g.parallel_for_work_item([&](sycl::h_item<1> item) {
                using ref = sycl::atomic_ref<int, memory_order::relaxed, memory_scope::work_group>;
                ref { count }
                ++;
                ref{cells[item.get_local_id(0) % 5]} += 100;
              });
              out[g[0]] = count + cells[g[0]];
            });
      })
      .wait_and_throw();
  for (int group = 0; group < 4; ++group) CHECK_EQ(counts[group], group < 2 ? 732 : 632);
}

TEST_CASE("fences let the last group to finish see what the others wrote") {
  constexpr int groups = 300, group_size = 10;
  check::shared_array<int> values(groups * group_size), state(2);
  check::queue()
      .parallel_for(
          sycl::nd_range<1>(groups * group_size, group_size),
          [value = values.data(), done = &state[0], sum = &state[1]](sycl::nd_item<1> item) {
            value[item.get_global_id()] = 2;
            sycl::group_barrier(item.get_group(), memory_scope::device);
            if (!item.get_group().leader()) return;
            sycl::atomic_fence(memory_order::release, memory_scope::device);
            if (++device_ref<int>(*done) != groups) return;
            sycl::atomic_fence(memory_order::acquire, memory_scope::device);
            *sum = std::accumulate(value, value + groups * group_size, 0);
          })
      .wait_and_throw();
  CHECK_EQ(state[1], 2 * groups * group_size);
}

int main() { return check::run_cases(); }
