// ../graph.cpp in CUDA: a captured chain of 100 one-thread kernels, replayed back to back.
#include "steps.cuh"

using twin::check;

int main(int argc, char **argv) {
  constexpr unsigned kernels = 100;
  const std::size_t replays = twin::scaled(200, twin::scale(argc, argv));
  const CUstream stream = twin::new_stream();
  const twin::DeviceArray<unsigned> state{1};

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (unsigned i = 0; i < kernels; ++i) twin::launch_step(stream, state.get(), i);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));

  const double seconds = twin::median_seconds([&] { state.zero(); },
                                              [&] {
                                                for (std::size_t i = 0; i < replays; ++i)
                                                  check(cuGraphLaunch(executable, stream));
                                              });

  unsigned want = 0;
  for (std::size_t i = 0; i < replays; ++i) want = twin::after_steps(kernels, want);
  twin::check_near(0, state.to_host()[0], want);
  twin::report_us("graph_100", seconds / replays);
}
