// A pipeline for the trace, the profile and `falx explain`. Its argument is the number of rounds.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

class Scale;
class Fold;
constexpr std::size_t n = 1024;

int main(int argc, char **argv) {
  sycl::queue q;
  std::vector<float> host(n * n, 1);
  float *in = sycl::malloc_device<float>(n * n, q), *sums = sycl::malloc_shared<float>(n, q);
  float *out = sycl::malloc_device<float>(n * n, q);
  for (int round = argc > 1 ? std::atoi(argv[1]) : 1; round > 0; --round) {
    const sycl::event copied = q.memcpy(in, host.data(), n * n * sizeof(float));
    const sycl::event scaled =
        q.parallel_for<Scale>(sycl::range(n * n), copied, [=](sycl::id<1> i) {
          out[i % n * n + i / n] = 2 * in[i % n * n + i / n]; // @gather
        });
    q.submit([&](sycl::handler &h) {
      h.depends_on(scaled);
      sycl::local_accessor<float> tile(64, h);
      h.parallel_for<Fold>(sycl::nd_range<1>(n, 64), [=](sycl::nd_item<1> it) {
        const std::size_t i = it.get_global_id(0), rank = it.get_local_id(0);
        float sum = 0;
        for (std::size_t row = 0; row < i; ++row) sum += out[row * n + i]; // @loop
        tile[rank] = sum;                                                  // @local
        sycl::group_barrier(it.get_group());                               // @barrier
        if (sum > 4) sums[i] = tile[63 - rank];                            // @branch
      });
    });
    q.wait();
  }
  // This one is still to run when `main` returns.
  q.submit([&](sycl::handler &h) { h.host_task([] { std::puts("ok"); }); });
}
