// Correct programs that come close to each of FALX_CHECK's findings.
#include <sycl/sycl.hpp>

#include <cstdio>

using namespace sycl;
constexpr std::size_t n = 64;
template <memory_order Order> using atomic_int = atomic_ref<int, Order, memory_scope::device>;

struct padded {
  char tag;
  double value;
};

// Returns what the kernels have counted.
int within_launches(queue q, int *a) {
  char *bytes = reinterpret_cast<char *>(a);
  q.parallel_for(4 * n, [=](id<1> i) { bytes[i] = 0; }).wait();
  q.parallel_for(n, [=, end = a + n](id<1> i) { end[-1 - int(i)] += 0; }).wait();

  // A lock, and then a last group that reads what all have published.
  q.parallel_for(n, [=](id<1>) {
     while (atomic_int<memory_order::acq_rel>(a[0]).exchange(1)) continue;
     ++a[1];
     atomic_int<memory_order::acq_rel>(a[0]).store(0);
   }).wait();
  q.submit([&](handler &h) {
     local_accessor<padded> tile(n / 4, h);
     local_accessor<int> ring(n / 4, h);
     h.parallel_for(nd_range<1>(n, n / 4), [=](nd_item<1> it) {
       const std::size_t i = it.get_local_id(0);
       // An array that is indexed at run time stays in memory, across the barriers.
       int own[8] = {};
       own[i % 8] = 1;
       tile[i].tag = 1, tile[i].value = 1, ring[i] = 1;
       group_barrier(it.get_sub_group());
       const padded neighbour = tile[i ^ (it.get_sub_group().get_local_range()[0] > 1)];
       const int total = reduce_over_group(it.get_group(), int(neighbour.value), plus<>());
       if (i != 0) return;
       a[8 + it.get_group(0)] = total * ring[n / 4 - 1] * own[total % 8];
       atomic_fence(memory_order::release, memory_scope::device);
       if (atomic_int<memory_order::relaxed>(a[2]).fetch_add(1) != 3) return;
       atomic_fence(memory_order::acquire, memory_scope::device);
       a[3] = a[8] + a[9] + a[10] + a[11];
     });
   }).wait();
  return a[1] + a[3];
}

// Adds 1 to `a[0]` in nine commands, each ordered after the last in another way.
int between_commands(queue q, int *a) {
  const auto step = [=] { ++a[0]; };
  q.memset(a, 0, n * sizeof(int)).wait();
  const event first = q.single_task(step);
  const event between = q.submit([&](handler &h) { h.depends_on(first), h.host_task([] {}); });
  const event polled = q.single_task(between, step);
  while (polled.get_info<info::event::command_execution_status>() !=
         info::event_command_status::complete)
    continue;

  queue ordered(q.get_context(), q.get_device(), property::queue::in_order());
  ordered.single_task(step);
  ordered.single_task(step);
  ordered.wait();

  int token = 0;
  {
    buffer order(&token, range<1>(1));
    const auto through_buffer = [&] {
      q.submit(
          [&](handler &h) { h.single_task([=, turn = accessor(order, h)] { turn[0] = ++a[0]; }); });
    };
    through_buffer();
    through_buffer();
    host_accessor(order, read_only);
    q.single_task(step).wait();
    through_buffer();
  }
  q.single_task(step);

  // Commands without an order may interleave their elements, and share atomics.
  for (const std::size_t odd : {0, 1})
    q.parallel_for(n / 4, [=](id<1> i) {
      a[2 + 2 * i + odd] = 1;
      atomic_int<memory_order::relaxed>(a[1]).fetch_add(1);
    });
  q.wait();
  return a[0];
}

int main() {
  queue q;
  int *a = malloc_shared<int>(n, q);
  const int counted = within_launches(q, a), steps = between_commands(q, a);
  const event last = q.single_task([=] { a[0] = 0; });
  q.submit([&](handler &h) { h.depends_on(last), h.host_task([=] { free(a, q); }); }).wait();
  std::printf("%d %d\n", counted, steps);
  if (counted == 2 * n && steps == 9) std::puts("ok");
}
