// ../hello.cpp in CUDA. CUDA opens its context with the first stream and falx with the first
// kernel, so the figure to compare is the sum of the two.
#include "harness.cuh"

__global__ void square(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x + 1; }

int main() {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  constexpr int n = 16;
  int squares[n] = {}, *out;

  const auto start = Clock::now();
  cudaStream_t stream;
  twin::check(cudaStreamCreate(&stream));
  const auto stream_ready = Clock::now();
  twin::check(cudaMalloc(&out, sizeof squares));
  square<<<1, n, 0, stream>>>(out);
  twin::check(cudaMemcpy(squares, out, sizeof squares, cudaMemcpyDeviceToHost));
  const auto done = Clock::now();

  for (int i = 0; i < n; ++i) twin::check_near(i, squares[i], i * i + 1);
  twin::report_ms("hello_queue", Seconds(stream_ready - start).count());
  twin::report_ms("hello_first_kernel", Seconds(done - stream_ready).count());
}
