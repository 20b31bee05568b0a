// The one-thread kernel of ../overhead.cpp and ../graph.cpp, launched by the driver itself.
#pragma once

#include "harness.cuh"

#include <cuda.h>

namespace twin {

inline void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const char *text = "an unknown error";
  cuGetErrorString(result, &text);
  std::fprintf(stderr, "error: %s\n", text);
  std::exit(2);
}

// Steps do not commute, so a lost, repeated or reordered one changes the result.
__global__ void step(unsigned *state, unsigned i) {
  state[threadIdx.x] = state[threadIdx.x] * 31u + i;
}

inline unsigned after_steps(std::size_t count, unsigned state = 0) {
  for (unsigned i = 0; i < count; ++i) state = state * 31u + i;
  return state;
}

template <class Kernel> CUfunction function_of(Kernel *kernel) {
  CUfunction function;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(kernel)));
  return function;
}

inline CUstream new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline void launch_step(CUstream stream, unsigned *state, unsigned i, unsigned threads = 1) {
  static const CUfunction function = function_of(step);
  void *parameters[] = {&state, &i};
  check(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr));
}

} // namespace twin
