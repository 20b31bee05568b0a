// Launches kernels until the file `enough` exists, and then again with other arguments. Every
// launch must give the bits of the first, whose hash is printed.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

constexpr size_t ROWS = 6000;

struct Row {
  float wave;
  unsigned sum;
};

static unsigned term(size_t row, int column, int columns) { return (row * 7 + column) % columns; }

template <class Name> static std::vector<Row> launch(sycl::queue &q, size_t rows, int columns) {
  Row *out = sycl::malloc_shared<Row>(rows, q);
  q.parallel_for<Name>(rows, [=](size_t row) {
     Row own{0.5f, 0};
     for (int column = 0; column < columns; ++column) {
       own.wave = own.wave * 0.99f + sycl::exp(-0.001f * float(row + column % 3));
       own.sum += term(row, column, columns);
     }
     out[row] = own;
   }).wait();
  std::vector<Row> result(out, out + rows);
  sycl::free(out, q);
  for (size_t row = 0; row < rows; row += 97) {
    unsigned sum = 0;
    for (int column = 0; column < columns; ++column) sum += term(row, column, columns);
    if (result[row].sum != sum) std::printf("wrong sum in row %zu of %d columns\n", row, columns);
  }
  return result;
}

int main(int count, char **) {
  sycl::queue q;
  // A launch this small gets no facts about its arguments at first.
  const bool has_small = count > 1;
  auto both = [&](int columns) {
    auto rows = launch<class Large>(q, ROWS, columns);
    if (has_small)
      for (Row row : launch<class Small>(q, 200, 10 * columns)) rows.push_back(row);
    return rows;
  };
  const auto first = both(300);
  const size_t bytes = first.size() * sizeof(Row);
  for (int round = 0; round < 20 || !std::filesystem::exists("enough"); ++round)
    if (std::memcmp(both(300).data(), first.data(), bytes) != 0) std::puts("wrong bits");
  both(308);
  const auto hash =
      std::hash<std::string_view>()({reinterpret_cast<const char *>(first.data()), bytes});
  std::printf("%zx\n", hash);
}
