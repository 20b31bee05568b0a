// The source of v1.o, which has version 1 of the device image and of the ABI. That object stands
// for users' binaries, so it is never built again. It was made by:
//   falx++ -Os -fPIC -fsycl-targets=native_cpu,nvptx64-nvidia-cuda -c v1.cpp
#include <sycl/sycl.hpp>

#include <cstdio>

int main() {
  constexpr int n = 64, group = 32;
  int values[n] = {}, total = 0, seen = 0, errors = 0;
  sycl::queue q([&](sycl::exception_list list) { errors += int(list.size()); });
  {
    sycl::buffer<int> data(values, n), sum(&total, 1);
    q.submit([&](sycl::handler &h) {
      sycl::accessor out(data, h, sycl::write_only);
      sycl::local_accessor<int> tile(group, h);
      h.parallel_for<class Mirror>(sycl::nd_range<1>(n, group), [=](sycl::nd_item<1> it) {
        const int own = int(it.get_local_id(0));
        tile[own] = sycl::inclusive_scan_over_group(it.get_group(), 1, sycl::plus<>());
        sycl::group_barrier(it.get_group());
        out[it.get_global_id(0)] = tile[group - 1 - own];
      });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor in(data, h, sycl::read_only);
      h.parallel_for(n, sycl::reduction(sum, h, sycl::plus<>()),
                     [=](sycl::id<1> i, auto &partial) { partial += in[i]; });
    });
    q.submit([&](sycl::handler &h) {
      sycl::accessor in(sum, h, sycl::read_only_host_task);
      h.host_task([in, &seen] { seen = in[0]; });
    });
  }
  q.parallel_for(2, [=](sycl::id<1> i) { assert(int(i[0]) * total == 0); });
  q.single_task([=] { printf("root %.1f\n", sycl::sqrt(total + 33.0)); });
  q.wait_and_throw();
  const bool is_named = sycl::is_compatible(sycl::get_kernel_ids(), q.get_device());
  std::puts(values[0] == group && seen == 1056 && errors == 1 && is_named ? "ok" : "wrong");
}
