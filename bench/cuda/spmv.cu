// ../spmv.cpp in CUDA: the same matrix in CSR form, and a thread to a row.
#include "harness.cuh"

__global__ void multiply(const std::size_t *__restrict__ starts,
                         const unsigned *__restrict__ columns, const float *__restrict__ values,
                         const float *__restrict__ x, float *__restrict__ y) {
  const std::size_t row = twin::thread_index(), end = starts[row + 1];
  float sum = 0;
  for (std::size_t k = starts[row]; k < end; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

int main(int argc, char **argv) {
  const std::size_t n = twin::scaled(1 << 20, twin::scale(argc, argv), twin::block);
  twin::Random random{8};
  std::vector<std::size_t> starts{0};
  std::vector<unsigned> columns;
  std::vector<float> values;
  for (std::size_t row = 0; row < n; ++row) {
    for (unsigned left = random.below(random.below(64) == 0 ? 256 : 16); left > 0; --left) {
      columns.push_back((row + random.below(random.below(4) == 0 ? n : 512)) % n);
      values.push_back(random.uniform(-1, 1));
    }
    starts.push_back(columns.size());
  }
  const auto x = random.uniform(n, -1, 1);
  const twin::DeviceArray<std::size_t> device_starts{starts};
  const twin::DeviceArray<unsigned> device_columns{columns};
  const twin::DeviceArray<float> device_values{values}, device_x{x}, device_y{n};

  const double seconds = twin::median_seconds([&] {
    multiply<<<n / twin::block, twin::block>>>(device_starts.get(), device_columns.get(),
                                               device_values.get(), device_x.get(), device_y.get());
  });

  const auto y = device_y.to_host();
  twin::sample(n, 1 << 20, [&](std::size_t row) {
    double want = 0;
    for (std::size_t k = starts[row]; k < starts[row + 1]; ++k)
      want += double{values[k]} * x[columns[k]];
    twin::check_near(row, y[row], want, 1e-6 * (starts[row + 1] - starts[row]));
  });
  twin::report_ms("spmv", seconds);
}
