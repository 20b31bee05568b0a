// Multiplies matrices with cuBLAS between two kernels, on a real GPU. The argument is the library.
#include <sycl/sycl.hpp>

#include <dlfcn.h>

#include "../behaviour/check.hpp"

constexpr auto cuda = sycl::backend::ext_oneapi_cuda;
constexpr int n = 2048;

void *cublas;

// Every function returns a status, and the types of these arguments are those that it takes.
template <class... Arguments> void call(const char *name, Arguments... arguments) {
  CHECK_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(cublas, name))(arguments...), 0);
}

// Starts `c = a * a`, and does not wait for it.
void square(const sycl::interop_handle &native, const float *a, float *c) {
  static void *handle = nullptr;
  if (!handle) call("cublasCreate_v2", &handle);
  call("cublasSetStream_v2", handle, native.get_native_queue<cuda>());
  const float one = 1, zero = 0;
  call("cublasSgemm_v2", handle, 0, 0, n, n, n, &one, a, n, a, n, &zero, c, n);
}

TEST_CASE("cuBLAS works on buffers between two kernels") {
  sycl::queue q;
  sycl::buffer<float> a{n * n}, c{n * n};
  q.submit([&](sycl::handler &h) {
    h.parallel_for(n * n, [out = sycl::accessor{a, h}](sycl::id<1> i) { out[i] = 2; });
  });
  q.submit([&](sycl::handler &h) {
    sycl::accessor in{a, h, sycl::read_only};
    sycl::accessor out{c, h, sycl::write_only, sycl::no_init};
    h.host_task([=](sycl::interop_handle native) {
      square(native, reinterpret_cast<const float *>(native.get_native_mem<cuda>(in)),
             reinterpret_cast<float *>(native.get_native_mem<cuda>(out)));
    });
  });
  q.submit([&](sycl::handler &h) {
    h.parallel_for(n * n, [out = sycl::accessor{c, h}](sycl::id<1> i) { out[i] += 1; });
  });
  for (const float element : sycl::host_accessor{c}) CHECK_EQ(element, 4 * n + 1);
}

TEST_CASE("another queue's command follows cuBLAS through the task's event") {
  sycl::queue q{sycl::property::queue::in_order{}}, other;
  float *a = sycl::malloc_device<float>(2 * n * n, q), *c = a + n * n, last = 0;
  q.fill(a, 3.0f, 2 * n * n);
  const sycl::event squared = q.submit([&](sycl::handler &h) {
    h.host_task([=](sycl::interop_handle native) { square(native, a, c); });
  });
  other.copy(c + n * n - 1, &last, 1, squared).wait();
  CHECK_EQ(last, 9 * n);
  sycl::free(a, q);
}

int main(int, char **argv) {
  cublas = dlopen(argv[1], RTLD_NOW);
  return cublas ? check::run_cases() : 1;
}
