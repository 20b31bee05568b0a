// OpenMP's threads submit kernels. With an argument, the host also reads past an array's end.

#include <omp.h>
#include <sycl/sycl.hpp>

int main(int argc, char **) {
  sycl::queue queue;
  int *squares = sycl::malloc_shared<int>(3, queue), sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
  {
    const int thread = omp_get_thread_num();
    queue.single_task([=] { squares[thread] = (thread + 1) * (thread + 1); }).wait();
    sum += squares[thread];
  }
  sycl::free(squares, queue);
  const std::vector<int> expected{14};
  std::puts(sum == expected.data()[argc - 1] ? "ok" : "wrong");
}
