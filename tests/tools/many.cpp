// Launches twelve different kernels of a modest size, and prints what they make of an array.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <numeric>
#include <utility>

constexpr size_t ITEMS = 8192;

template <int... Step> void launch(sycl::queue &q, int *data, std::integer_sequence<int, Step...>) {
  (q.parallel_for(ITEMS, [=](size_t i) { data[i] = 2 * data[i] + Step; }), ...);
}

int main() {
  sycl::queue q{sycl::property::queue::in_order{}};
  int *data = sycl::malloc_shared<int>(ITEMS, q);
  std::iota(data, data + ITEMS, 0);
  launch(q, data, std::make_integer_sequence<int, 12>{});
  q.wait();
  std::printf("%d %d\n", data[0], data[ITEMS - 1]);
  sycl::free(data, q);
}
