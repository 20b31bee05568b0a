// Far more lines than a GPU's driver would hold all come out, whole and in each work-item's order.
#include <sycl/sycl.hpp>

#include <unistd.h>

int main() {
  sycl::queue q;
  // An OpenCL driver has a buffer of a stated size.
  const int items = q.get_backend() == sycl::backend::opencl ? 100 : 100'000, real_output = dup(1);
  std::FILE *file = std::tmpfile();
  dup2(fileno(file), 1);
#define LONG "0123456789012345678901234567890123456789012345678901234567890123456789"
  q.parallel_for(items, [](sycl::id<1> i) {
     std::printf("%d 0 %5.2f%% %lld %c %.2s|%.*s\n", int(i), 0.5, 1ll << 40, 'x', "abc", 3, "defg");
     std::printf("%zu 1 " LONG "%s\n", i[0], LONG);
   }).wait();
  std::fflush(stdout), dup2(real_output, 1), std::rewind(file);

  const std::string rests[] = {"  0.50% 1099511627776 x ab|def\n", " " LONG LONG "\n"};
  std::vector<int> lines(items);
  for (char line[200]; std::fgets(line, sizeof line, file);) {
    int item = 0, part = 0, length = 0;
    if (std::sscanf(line, "%d %d%n", &item, &part, &length) != 2 || part != lines.at(item)++ ||
        line + length != rests[part])
      return std::printf("a wrong line: %s", line), 1;
  }
  std::puts(std::count(lines.begin(), lines.end(), 2) == items ? "ok" : "lines were lost");
}
