// What differs on Arm: the sign of `char`, `long double`, structures in registers, and each kind of
// relocation. It prints the processor's level and the size of a page.
#include <sycl/sycl.hpp>

#include <complex>
#include <random>
#include <unistd.h>

#define EXPECT(condition)                                                                          \
  if (!(condition)) return std::printf("line %d: %s\n", __LINE__, #condition), 1

constexpr char bytes[] = {1, char(200), 3, char(255)};
constexpr short shorts[] = {-1, 20, 300, 4000};
constexpr double doubles[] = {0.5, 1.5, 2.5, 3.5};
constexpr const char *words[] = {"one", "three", "eleven", ""};

struct results {
  int character, word_length;
  double sum, sine, drawn, quotient;
  std::complex<float> product;
  sycl::half halved;
};

results compute(int i) {
  std::minstd_rand engine(i + 1);
  const __int128 wide = (__int128(i + 1) << 100) / (i + 3);
  return {bytes[i % 4],
          int(std::strlen(words[i % 4])),
          shorts[i % 4] + doubles[i % 4],
          std::sin(i * 0.25),
          std::uniform_real_distribution<double>()(engine),
          double(wide),
          std::complex<float>(i, 1) / std::complex<float>(0, 2),
          sycl::half(i) / sycl::half(2)};
}

int main() {
  constexpr int n = 37;
  sycl::queue q;
  std::printf("level %s\npages of %ld\n",
              q.get_device().get_info<sycl::info::device::version>().c_str(),
              sysconf(_SC_PAGESIZE));
  results *out = sycl::malloc_shared<results>(n, q);
  q.parallel_for(n, [=](sycl::id<1> i) { out[i] = compute(i); }).wait();
  EXPECT(out[1].character == 200);
  for (int i = 0; i < n; ++i) {
    const results got = out[i], wanted = compute(i);
    EXPECT(got.character == wanted.character && got.word_length == wanted.word_length);
    EXPECT(got.sum == wanted.sum && got.quotient == wanted.quotient);
    EXPECT(std::abs(got.sine - wanted.sine) < 1e-15 && std::abs(got.drawn - wanted.drawn) < 1e-15);
    EXPECT(got.product == wanted.product && got.halved == wanted.halved);
  }

  int *total = sycl::malloc_shared<int>(1, q);
  *total = 0;
  q.parallel_for(sycl::nd_range<1>(256, 64), [=](sycl::nd_item<1> item) {
     const int own = item.get_global_id(0);
     const int sum = sycl::reduce_over_group(item.get_group(), own, sycl::plus<>());
     sycl::atomic_ref<int, sycl::memory_order::acq_rel, sycl::memory_scope::device> shared(*total);
     if (item.get_group().leader()) shared += sum;
   }).wait();
  EXPECT(*total == 255 * 128);
  std::puts("ok");
}
