// A chain of small products through oneMath, and the same calls straight to cuBLAS in the same
// stream. Build it with -qmkl -lcublas -lcudart.
#include "../harness.hpp"

#include <oneapi/mkl/blas.hpp>

#include <cublas_v2.h>
#include <cuda_runtime.h>

namespace {

constexpr int links = 1000;

void gemm_chain(double scale) {
  const int n = bench::scaled(64, std::cbrt(scale));
  // Each product moves the columns on by one, so the result counts the links.
  std::vector<float> shift(n * n), start = bench::Random{3}.uniform(n * n, -1, 1);
  for (int column = 0; column < n; ++column) shift[column * n + (column + 1) % n] = 1;

  sycl::queue q = bench::in_order_queue();
  bench::DeviceArray<float> by{q, shift}, even{q, start}, odd{q, start};
  const auto measure = [&](const char *name, auto multiply, auto wait) {
    const auto reset = [&] { q.memcpy(even.get(), start.data(), n * n * sizeof(float)); };
    const double seconds = bench::median_seconds(q, reset, [&] {
      for (int link = 0; link < links; link += 2)
        multiply(even.get(), odd.get()), multiply(odd.get(), even.get());
      wait();
    });
    const auto result = even.to_host();
    for (int i = 0; i < n * n; ++i)
      bench::check_near(name, i, result[i], start[(i + links * n) % (n * n)], 1e-6);
    bench::report_us(name, seconds / links);
  };

  constexpr auto plain = oneapi::mkl::transpose::nontrans;
  const auto through_onemath = [&](const float *from, float *to) {
    oneapi::mkl::blas::gemm(q, plain, plain, n, n, n, 1.0f, from, n, by.get(), n, 0.0f, to, n);
  };
  measure("gemm_chain_onemath", through_onemath, [] {});

  const cudaStream_t stream = sycl::get_native<sycl::backend::ext_oneapi_cuda>(q);
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  cublasSetStream(blas, stream);
  const auto directly = [&](const float *from, float *to) {
    const float one = 1, zero = 0;
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, from, n, by.get(), n, &zero, to, n);
  };
  measure("gemm_chain_cublas", directly, [&] { cudaStreamSynchronize(stream); });
  cublasDestroy(blas);
}

} // namespace

int main(int argc, char **argv) { return bench::run(argc, argv, gemm_chain); }
