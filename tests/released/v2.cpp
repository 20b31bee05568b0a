// The source of v2.o, which has version 2 of the device image. That object stands for users'
// binaries, so it is never built again. It was made by:
//   falx++ -Os -fPIC -fsycl-targets=native_cpu,nvptx64-nvidia-cuda -c v2.cpp
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstdlib>

constexpr sycl::specialization_id<float> square(1089.0f);

sycl::ext::oneapi::experimental::device_global<float> latest;

struct Root {
  float *out;
  [[sycl::reqd_work_group_size(8), sycl::work_group_size_hint(8), sycl::vec_type_hint(sycl::int4)]]
  void operator()(sycl::nd_item<1> item, sycl::kernel_handler constants) const {
    const auto shared = sycl::ext::oneapi::group_local_memory<float>(item.get_group());
    if (item.get_local_id(0) == 7) *shared = constants.get_specialization_constant<square>();
    sycl::group_barrier(item.get_group());
    if (item.get_group().leader())
      *sycl::address_space_cast<sycl::addrspace_global, sycl::access::decorated::no>(out) = latest =
          sycl::sqrt(*shared);
  }
};

struct Nowhere {
  [[sycl::device_has(sycl::aspect::custom), sycl::reqd_sub_group_size(4)]]
  void operator()(sycl::group<1>) const {}
};

template <class Submit> bool throws(sycl::errc code, sycl::queue &q, Submit submit) try {
  q.submit(submit);
  return false;
} catch (const sycl::exception &error) {
  return error.code() == code;
}

int main() {
  using namespace sycl;
  queue q;
  float *root = malloc_shared<float>(1, q);
  const auto launch = [&](handler &h) { h.parallel_for(nd_range<1>(8, 8), Root{root}); };
  q.submit(launch).wait();
  std::printf("root %.1f\n", *root);

  const auto misshapen = [&](handler &h) { h.parallel_for(nd_range<1>(8, 4), Root{root}); };
  const auto nowhere = [](handler &h) { h.parallel_for_work_group(range(1), Nowhere()); };
  bool ok = throws(errc::nd_range, q, misshapen) && throws(errc::kernel_not_supported, q, nowhere);

  // Another value than the default needs falx-jit, which the test takes away by this variable.
  const float wanted = std::getenv("FALX_JIT") ? 33 : 5;
  auto input = get_kernel_bundle<Root, bundle_state::input>(q.get_context());
  if (wanted != 33) input.set_specialization_constant<square>(wanted * wanted);
  const auto built = build(input);
  q.submit([&](handler &h) { h.use_kernel_bundle(built), launch(h); }).wait();
  float copied = 0;
  q.copy(latest, &copied).wait();
  ok = ok && *root == wanted && copied == wanted &&
       built.get_kernel<Root>().get_info<info::kernel::attributes>() ==
           "reqd_work_group_size(8) work_group_size_hint(8) vec_type_hint(sycl::int4)";
  std::puts(ok ? "ok" : "wrong");
}
