// ../overhead.cpp as raw launches of the CUDA driver. A stream orders its kernels, so
// `accessor_chain` is the work of `in_order_usm` in shorter runs.
#include "steps.cuh"

using twin::check;

__global__ void empty() {}

void empty_round_trip(CUstream stream, std::size_t count) {
  const CUfunction function = twin::function_of(empty);
  const double seconds = twin::median_seconds([&] {
    for (std::size_t i = 0; i < count; ++i) {
      check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
      check(cuStreamSynchronize(stream));
    }
  });
  twin::report_us("empty_round_trip", seconds / count);
}

void chain(const char *name, CUstream stream, std::size_t count) {
  const twin::DeviceArray<unsigned> state{1};
  const double seconds = twin::median_seconds([&] { state.zero(); },
                                              [&] {
                                                for (std::size_t i = 0; i < count; ++i)
                                                  twin::launch_step(stream, state.get(), i);
                                              });
  twin::check_near(0, state.to_host()[0], twin::after_steps(count));
  twin::report_us(name, seconds / count);
}

// The memory comes from the stream's pool, which keeps what is freed.
void buffer_lifetime(CUstream stream, std::size_t count) {
  cudaMemPool_t pool;
  std::uint64_t keep_all = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  std::vector<unsigned> values(256);
  const std::size_t bytes = values.size() * sizeof(unsigned);
  const double seconds = twin::median_seconds(
      [&] { std::fill(values.begin(), values.end(), 0); },
      [&] {
        for (std::size_t i = 0; i < count; ++i) {
          unsigned *state;
          check(cudaMallocAsync(&state, bytes, stream));
          check(cudaMemcpyAsync(state, values.data(), bytes, cudaMemcpyHostToDevice, stream));
          twin::launch_step(stream, state, i, values.size());
          check(cudaMemcpyAsync(values.data(), state, bytes, cudaMemcpyDeviceToHost, stream));
          check(cudaFreeAsync(state, stream));
          check(cuStreamSynchronize(stream));
        }
      });
  twin::check_near(0, values.back(), twin::after_steps(count));
  twin::report_us("buffer_lifetime", seconds / count);
}

// The same with the usual calls.
void plain_buffer_lifetime(CUstream stream, std::size_t count) {
  std::vector<unsigned> values(256);
  const std::size_t bytes = values.size() * sizeof(unsigned);
  const double seconds = twin::median_seconds([&] {
    for (std::size_t i = 0; i < count; ++i) {
      unsigned *state;
      check(cudaMalloc(&state, bytes));
      check(cudaMemcpyAsync(state, values.data(), bytes, cudaMemcpyHostToDevice, stream));
      twin::launch_step(stream, state, i, values.size());
      check(cudaMemcpyAsync(values.data(), state, bytes, cudaMemcpyDeviceToHost, stream));
      check(cuStreamSynchronize(stream));
      check(cudaFree(state));
    }
  });
  twin::report_us("buffer_lifetime_malloc", seconds / count);
}

void usm_lifetime(std::size_t count) {
  const double seconds = twin::median_seconds([&] {
    for (std::size_t i = 0; i < count; ++i) {
      void *memory;
      check(cudaMalloc(&memory, 1 << 20));
      check(cudaFree(memory));
    }
  });
  twin::report_us("usm_lifetime", seconds / count);
}

void host_task_round_trip(CUstream stream, std::size_t count) {
  std::size_t calls = 0;
  const double seconds = twin::median_seconds(
      [&] { calls = 0; },
      [&] {
        for (std::size_t i = 0; i < count; ++i) {
          check(cuLaunchHostFunc(
              stream, [](void *calls) { ++*static_cast<std::size_t *>(calls); }, &calls));
          check(cuStreamSynchronize(stream));
        }
      });
  twin::check_near(0, calls, count);
  twin::report_us("host_task_round_trip", seconds / count);
}

int main(int argc, char **argv) {
  const double scale = twin::scale(argc, argv);
  const CUstream stream = twin::new_stream();
  empty_round_trip(stream, twin::scaled(1000, scale));
  chain("in_order_usm", stream, twin::scaled(4000, scale));
  chain("accessor_chain", stream, twin::scaled(1000, scale));
  buffer_lifetime(stream, twin::scaled(300, scale));
  plain_buffer_lifetime(stream, twin::scaled(100, scale));
  usm_lifetime(twin::scaled(100, scale));
  host_task_round_trip(stream, twin::scaled(500, scale));
}
