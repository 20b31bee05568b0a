// Programs with one fault each, for FALX_CHECK to find. A comment `@name` marks each line that the
// report on the program `name` must give.
#include <sycl/sycl.hpp>

#include <cstring>

using namespace sycl;
using local_ints = local_accessor<int>;
constexpr std::size_t n = 64;
const nd_range<1> two_groups(n, n / 2);

int main(int, char **argv) {
  const auto is = [&](const char *name) { return std::strcmp(argv[1], name) == 0; };
  queue q;
  int *a = malloc_shared<int>(n, q), *b = malloc_device<int>(n, q);
  const auto in_groups = [&](auto body) {
    q.submit([&](handler &h) {
      local_ints first(n / 2, h), second(n / 2, h);
      h.parallel_for(two_groups,
                     [=](nd_item<1> it) { body(it, it.get_local_id(0), first, second); });
    });
  };

  if (is("past_usm")) q.parallel_for<class PastUsm>(n, [=](id<1> i) { a[i + 1] = 1; }); // @past_usm
  if (is("into_other_usm"))
    q.single_task([=, distance = b - a] { a[distance] = 1; });                   // @into_other_usm
  if (is("null")) q.single_task([=, none = (int *)nullptr] { a[0] = none[3]; }); // @null
  if (is("past_accessor") || is("before_ranged_accessor")) {
    buffer<int, 2> grid(range<2>(8, 8));
    q.submit([&](handler &h) {
      accessor all(grid, h), inner(grid, h, range<2>(6, 6), id<2>(1, 1));
      if (is("past_accessor"))
        h.parallel_for(range<2>(9, 8), [=](id<2> i) { all[i] = 1; }); // @past_accessor
      else
        h.single_task([=] { all[0][0] = (&inner[2][0])[-1]; }); // @before_ranged_accessor
    });
  }
  if (is("into_next_local"))
    in_groups([](auto, auto i, auto first, auto) { first[i + 1] = 1; }); // @into_next_local
  if (is("use_after_free")) {
    free(b, q);
    malloc_device<int>(n, q);
    q.single_task([=] { a[0] = b[2]; }); // @use_after_free
  }
  if (is("free_without_wait")) {
    q.single_task([=] { b[2] = 1; }); // @free_without_wait
    free(b, q);
  }
  if (is("copy_after_free")) {
    free(b, q);
    q.memcpy(a, b, 8);
  }

  if (is("barrier_in_branch"))
    in_groups([](auto it, auto i, auto, auto) {
      if (i < 5) group_barrier(it.get_group()); // @barrier_in_branch
    });
  if (is("two_barriers"))
    in_groups([](auto it, auto i, auto first, auto) {
      if (i % 2) {
        group_barrier(it.get_group()); // @two_barriers
        first[i] = 1;
      } else {
        it.barrier(); // @two_barriers
      }
    });
  if (is("collective_in_branch"))
    in_groups([=](auto it, auto i, auto, auto) {
      if (i == 1) *a = reduce_over_group(it.get_sub_group(), 1, plus<>()); // @collective_in_branch
    });

  if (is("missing_barrier"))
    in_groups([=](auto it, auto i, auto first, auto) {
      first[i] = 1;                                  // @missing_barrier
      a[it.get_global_id(0)] = first[n / 2 - 1 - i]; // @missing_barrier
    });
  if (is("too_narrow_barrier"))
    in_groups([=](auto it, auto i, auto first, auto) {
      first[i] = 1; // @too_narrow_barrier
      group_barrier(it.get_sub_group());
      a[it.get_global_id(0)] = first[0]; // @too_narrow_barrier
    });
  if (is("unwritten_local"))
    in_groups([=](auto it, auto i, auto first, auto second) {
      // What the first group has written is not the second's.
      first[i] = 1;
      if (it.get_group(0) == 0) second[i] = 1;
      group_barrier(it.get_group());
      a[it.get_global_id(0)] = second[i]; // @unwritten_local
    });
  if (is("read_then_rewritten"))
    in_groups([=](auto it, auto i, auto first, auto) {
      first[i] = 1;
      group_barrier(it.get_group());
      const int seen = first[0];       // @read_then_rewritten
      if (seen + i == 1) first[0] = 2; // @read_then_rewritten
    });
  if (is("local_atomic_and_plain"))
    in_groups([=](auto it, auto i, auto first, auto) {
      using atomic = atomic_ref<int, memory_order::relaxed, memory_scope::work_group>;
      first[i] = 0;
      group_barrier(it.get_group());
      atomic(first[i / 2]).fetch_add(1);         // @local_atomic_and_plain
      if (i == 8) a[it.get_group(0)] = first[5]; // @local_atomic_and_plain
    });
  if (is("unwritten_counter"))
    in_groups([=](auto it, auto i, auto first, auto) {
      using atomic = atomic_ref<int, memory_order::relaxed, memory_scope::work_group>;
      if (i != 7) first[i] = 0;
      group_barrier(it.get_group());
      atomic(first[i]).fetch_add(1); // @unwritten_counter
    });
  if (is("read_in_two_phases"))
    q.parallel_for(nd_range<1>(n, n), [=](nd_item<1> it) {
      const std::size_t i = it.get_local_id(0);
      int sum = 0;
      for (int phase = 0; phase < int(it.get_group_range(0)) + 1; ++phase) {
        group_barrier(it.get_group());
        if (i == 0) sum += a[5];            // @read_in_two_phases
        if (i == 1 && phase == 1) a[5] = 1; // @read_in_two_phases
      }
      b[i] = sum;
    });
  if (is("shared_sum")) q.parallel_for(n, [=](id<1> i) { a[0] += i; }); // @shared_sum
  if (is("across_groups"))
    in_groups([=](auto it, auto, auto, auto) {
      a[it.get_global_id(0)] = 1; // @across_groups
      group_barrier(it.get_group());
      b[it.get_global_id(0)] = a[n - 1 - it.get_global_id(0)]; // @across_groups
    });
  if (is("byte_and_word"))
    q.parallel_for(2, [=](id<1> i) {
      if (i == 0) a[1] = 1;                              // @byte_and_word
      if (i == 1) b[0] = reinterpret_cast<char *>(a)[6]; // @byte_and_word
    });
  if (is("atomic_and_plain"))
    q.parallel_for(2, [=](id<1> i) {
      using atomic = atomic_ref<int, memory_order::relaxed, memory_scope::device>;
      if (i == 0) atomic(a[0]).fetch_add(1); // @atomic_and_plain
      if (i == 1) b[0] = a[0];               // @atomic_and_plain
    });

  if (is("two_kernels")) {
    q.parallel_for<class Producer>(n, [=](id<1> i) { a[i] = 1; });    // @two_kernels
    q.parallel_for<class Consumer>(n, [=](id<1> i) { b[i] = a[i]; }); // @two_kernels
  }
  if (is("copy_and_kernel")) {
    const int source[4] = {};
    q.memcpy(b, source, sizeof source);
    q.single_task([=] { a[0] = b[3]; }); // @copy_and_kernel
    q.wait();
  }
  q.wait();
}
