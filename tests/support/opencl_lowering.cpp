// Code that SPIR-V has no direct way to say. Each result must be the host's.
#include <sycl/sycl.hpp>

#include "../behaviour/check.hpp"

#include <array>
#include <cmath>
#include <cstring>

namespace {

using u64 = std::uint64_t;
constexpr int count = 96;

// Bits that differ for each number, with runs of zeros or ones at either end.
u64 noise(u64 i) {
  const u64 bits = (i + 1) * 0x9e3779b97f4a7c15;
  const u64 shaped = i % 3 ? bits >> i % 64 : bits << i % 64;
  return i % 11 == 0 ? -(i % 2) : i % 4 ? shaped : ~shaped;
}

struct digest {
  u64 value = 0;
  template <class... T> digest &operator()(T... parts) {
    ((value = (value ^ value >> 29) * 1099511628211 + u64(parts)), ...);
    return *this;
  }
};

template <class F> void agrees_with_the_host(F f) {
  sycl::queue q;
  u64 *got = sycl::malloc_shared<u64>(count, q);
  q.parallel_for(count, [=](sycl::id<1> i) { got[i] = f(int(i[0])); }).wait_and_throw();
  for (int i = 0; i < count; ++i) CHECK_EQ(got[i], f(i));
  sycl::free(got, q);
}

template <int Bits> u64 every_operation(int i) {
  using U = unsigned _BitInt(Bits);
  using S = _BitInt(Bits);
  using widest = unsigned _BitInt(192);
  const auto make = [](u64 n) { return U(widest(noise(n)) << n % 129 ^ noise(n + 500)); };
  const U x = make(i), y = make(3 * i + 1);
  const int by = i * 7 % Bits;
  digest all;
  const auto add = [&](auto... values) {
    (all(widest(values), widest(values) >> 64, widest(values) >> 128), ...);
  };
  add(U(x + y), U(x - y), U(x * y), U(x << by), U(x >> by), S(S(x) >> by), U(x ^ (y & ~x)));
  add(x < y, S(x) < S(y), x == y, S(x) >= 0, U(x / (y | 1)), U(x % (y | 1)));
  const S divisor = S(y) >> 1 | 1, dividend = S(x) >> 1;
  add(S(dividend / divisor), S(dividend % divisor));
  add(__builtin_popcountg(x), __builtin_clzg(x, Bits), __builtin_ctzg(x, Bits));
  add(sycl::bit_cast<u64>(double(x)), sycl::bit_cast<unsigned>(float(S(x))));
  add(S(double(dividend) * 0.75), U(float(x >> 1) * 0.5f));
  U product;
  add(__builtin_mul_overflow(x, y, &product));
  return all.value;
}

template <class T> void every_intrinsic(digest &all, T x, T y) {
  T result;
  all(__builtin_add_overflow(x, y, &result), result, __builtin_sub_overflow(x, y, &result));
  all(__builtin_mul_overflow(x, y, &result), __builtin_elementwise_add_sat(x, y));
  all(__builtin_elementwise_sub_sat(x, y), __builtin_elementwise_bitreverse(x));
  all(__builtin_elementwise_fshl(x, y, T(x ^ y)), __builtin_elementwise_fshr(x, y, y));
  all(__builtin_bswap64(x), (x > y) - (x < y));
}

struct table {
  unsigned cells[20000];
  constexpr table() : cells() {
    for (unsigned i = 0; i < 20000; ++i) cells[i] = i * i;
  }
};
constexpr table squares;
constexpr short steps[] = {3, 1, 4, 1, 5, 9, 2, 6};
constexpr const short *starts[] = {steps + 2, nullptr, steps};

} // namespace

TEST_CASE("integers of any width compute as on the host") {
  agrees_with_the_host([](int i) {
    return digest()(every_operation<7>(i), every_operation<24>(i), every_operation<48>(i)).value;
  });
  agrees_with_the_host([](int i) { return every_operation<65>(i) ^ every_operation<128>(i); });
}

TEST_CASE("LLVM's intrinsics compute as on the host") {
  agrees_with_the_host([](int i) {
    digest all;
    const u64 x = noise(i), y = noise(5 * i + 2);
    every_intrinsic<int>(all, x, y);
    every_intrinsic<u64>(all, x, y);
    const float special[] = {0.0f, -0.0f, NAN, INFINITY, -INFINITY, 1e-41f, -2.5f, 3e30f};
    const float a = special[i % 8], b = special[i / 8 % 8];
    const float least = __builtin_elementwise_minimum(a, b);
    all(std::isnan(least) ? 1 : sycl::bit_cast<unsigned>(least));
    all(__builtin_isfpclass(a, 0x98), __builtin_isfpclass(a, 0x263), std::isnormal(a));
    using four = int __attribute__((vector_size(16)));
    const four lanes = {int(x), int(y), i, -i};
    return all(__builtin_reduce_max(lanes), __builtin_reduce_xor(lanes >> 3)).value;
  });
}

TEST_CASE("constant data may be large, and may point to more") {
  agrees_with_the_host([](int i) {
    const short *start = starts[i % 3];
    return u64(squares.cells[i * 208]) + (start ? start[i % 5] : -1);
  });
}

TEST_CASE("a closure may be larger than a driver's parameters") {
  std::array<u64, 1000> captured;
  for (int i = 0; i < 1000; ++i) captured[i] = noise(i);
  agrees_with_the_host([=](int i) { return captured[i * 10] + captured[999]; });
}

TEST_CASE("blocks of memory move in both directions") {
  agrees_with_the_host([](int i) {
    unsigned char bytes[64];
    for (int k = 0; k < 64; ++k) bytes[k] = k;
    std::memmove(bytes + i % 7, bytes + i % 5, i % 50);
    std::memset(bytes + i % 9, i, i % 4);
    digest all;
    for (unsigned char byte : bytes) all(byte);
    return all.value;
  });
}

TEST_CASE("one pointer may lead into any kind of memory, also from memory") {
  sycl::queue q;
  short *got = sycl::malloc_shared<short>(64, q);
  for (int i = 0; i < 64; ++i) got[i] = 1000;
  q.submit([&](sycl::handler &h) {
     sycl::local_accessor<short> tile(64, h);
     h.parallel_for(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> it) {
       const int i = int(it.get_global_id(0));
       const short own = short(-i);
       tile[i] = short(2 * i);
       sycl::group_barrier(it.get_group());
       const short *places[] = {&own, &tile[63 - i], &got[i], &steps[i % 8]};
       got[i] = *places[i % 4];
     });
   }).wait_and_throw();
  for (int i = 0; i < 64; ++i)
    CHECK_EQ(got[i], std::array<int, 4>{-i, 126 - 2 * i, 1000, steps[i % 8]}[i % 4]);
  sycl::free(got, q);
}

TEST_CASE("work-items leave a loop of barriers at different times by failing") {
  int errors = 0;
  sycl::queue q([&](sycl::exception_list list) { errors += int(list.size()); });
  int *rounds = sycl::malloc_shared<int>(80, q);
  q.parallel_for(sycl::nd_range<1>(80, 40), [=](sycl::nd_item<1> it) {
     const int i = int(it.get_global_id(0));
     for (int round = 0; round < 9 + int(it.get_group(0)); ++round) {
       rounds[i] = round;
       assert(round != i % 13);
       sycl::group_barrier(it.get_group());
     }
   }).wait_and_throw();
  CHECK_EQ(errors, 1);
  for (int i = 0; i < 80; ++i) CHECK_EQ(rounds[i], std::min(i % 13, 8 + i / 40));
  sycl::free(rounds, q);
}

TEST_CASE("an atomic that OpenCL lacks is refused by name") {
  sycl::queue q;
  char *flag = sycl::malloc_shared<char>(1, q);
  CHECK_THROWS(sycl::errc::build,
               q.single_task([=] { __atomic_fetch_add(flag, 1, __ATOMIC_RELAXED); }));
  sycl::free(flag, q);
}

// The runner checks the output.
TEST_CASE("printf takes C's formats, and strings that are chosen or computed") {
  sycl::queue q;
  const auto print = [=](int n) {
    const char name[] = {char('a' + n), 'z', 0};
    std::printf(n ? "%lld %zu %5.2f %c%%\n" : "never %lld %zu %f %c\n", -(1ll << 40) * n,
                sizeof(u64), 0.5 * n, 'k');
    std::printf("[%-5s|%4s|%*d|%.*s]\n", n ? "yes" : "no", name, 3, n, n, name);
  };
  int *one = sycl::malloc_shared<int>(1, q);
  *one = 1;
  q.single_task([=] { print(*one); }).wait_and_throw();
  sycl::free(one, q);
}

int main() { return check::run_cases(); }
