// The time that an application of 96 kernels loses to compiling in its first run: that of a first
// pass over them, less that of a second. No cache is used. The scale is ignored.
#include "harness.hpp"

namespace {

constexpr std::size_t side = 128, size = side * side, group = 64;

// Eight kinds of kernel that solvers have. `Order` makes each a different one.
template <class T, int Order> void solve(sycl::queue &q, T *a, T *b, const int *index, T *total) {
  const sycl::nd_range<1> groups{size, group};
  q.parallel_for(size, [=](sycl::id<1> i) { a[i] = T(i[0] % (Order + 6)) / T(Order + 6); });
  q.parallel_for(sycl::range<2>{side, side}, [=](sycl::id<2> at) {
    const int y = at[0], x = at[1];
    T sum = 0;
    for (int k = -Order; k <= Order; ++k)
      sum += a[y * side + sycl::clamp(x + k, 0, int{side} - 1)] +
             a[sycl::clamp(y + k, 0, int{side} - 1) * side + x];
    b[y * side + x] = sum / T(4 * Order + 2);
  });
  q.parallel_for(size, [=](sycl::id<1> i) {
    a[i] = b[i] > T(0.5) ? sycl::exp(-b[i] * Order) : sycl::sqrt(b[i]) * sycl::cos(b[i]);
  });
  q.parallel_for(size, [=](sycl::id<1> row) {
    T sum = 0;
    for (int k = 0; k < Order + index[row] % 4; ++k) sum += a[index[(row + k) % size]];
    b[row] = sum / T(Order + 4);
  });
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<T> tile{group, h};
    h.parallel_for(groups, [=](sycl::nd_item<1> item) {
      const std::size_t own = item.get_local_id(0), i = item.get_global_id(0);
      tile[own] = b[i];
      for (std::size_t half = group / 2; half > 0; half /= 2) {
        sycl::group_barrier(item.get_group());
        if (own < half) tile[own] = sycl::fmax(tile[own], tile[own + half]);
      }
      sycl::group_barrier(item.get_group());
      a[i] = b[i] / (tile[0] + Order);
    });
  });
  q.parallel_for(groups, [=](sycl::nd_item<1> item) {
    const std::size_t i = item.get_global_id(0);
    b[i] =
        sycl::inclusive_scan_over_group(item.get_group(), a[i], sycl::plus<T>()) / (group * Order);
  });
  q.parallel_for(size, [=](sycl::id<1> i) {
    T x = 1;
    for (int k = 0; k < 10 * Order && sycl::fabs(x * x - b[i]) > T(1e-4); ++k)
      x = (x + b[i] / x) / 2;
    a[i] = x;
  });
  q.parallel_for(sycl::range<1>{size}, sycl::reduction(total, sycl::plus<T>()),
                 [=](sycl::id<1> i, auto &sum) { sum += a[i] * b[i] / Order; });
}

template <class T> class Solver {
public:
  explicit Solver(sycl::queue &q) : q_(q), a_(q, size), b_(q, size), total_(q, 1) {}

  template <int... Order> double run(const int *index) {
    total_.zero();
    (solve<T, Order>(q_, a_.get(), b_.get(), index, total_.get()), ...);
    return total_.to_host()[0];
  }

private:
  sycl::queue q_;
  bench::DeviceArray<T> a_, b_, total_;
};

void application(double) {
  sycl::queue q = bench::in_order_queue();
  bench::Random random{1};
  std::vector<int> indices(size);
  for (int &index : indices) index = random.below(size);
  bench::DeviceArray<int> index{q, indices};
  Solver<float> narrow{q};
  Solver<double> wide{q};
  const auto pass = [&] {
    const auto start = std::chrono::steady_clock::now();
    const double total = narrow.run<1, 2, 3, 4, 5, 6>(index.get());
    const double precise = wide.run<1, 2, 3, 4, 5, 6>(index.get());
    if (!(std::abs(total - precise) < 0.02 * precise))
      throw bench::Mismatch("the two precisions disagree");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const double first = pass();
  bench::report_ms("first_run_of_96", first - pass());
}

} // namespace

int main(int argc, char **argv) {
  setenv("SYCL_CACHE_PERSISTENT", "0", 1);
  return bench::run(argc, argv, application);
}
