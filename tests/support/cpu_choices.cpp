// Kernels for which the CPU's compiler has special forms or choices. Each must give what the host
// gives, and the program prints a digest of the floating-point results that no host loop can
// predict.
#include "../behaviour/check.hpp"

#include <sycl/sycl.hpp>

#include <sys/mman.h>

#include <cmath>
#include <cstdint>

using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

static sycl::queue queue{sycl::cpu_selector_v};
static uint64_t digest;

constexpr int items = 4096 + 37;
constexpr std::size_t page = 4096, bytes = 256 * page;

// Noise between two pages that may not be read.
static const uint8_t *const noise = [] {
  auto *start = static_cast<uint8_t *>(
      mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start += page, bytes, PROT_READ | PROT_WRITE);
  uint32_t state = 1;
  for (std::size_t i = 0; i < bytes; i++) start[i] = (state = state * 1664525 + 1013904223) >> 24;
  return start;
}();

template <class T> const T *first() { return reinterpret_cast<const T *>(noise); }
// The last `count` elements.
template <class T> const T *last(int count) { return first<T>() + bytes / sizeof(T) - count; }

// Has `device` and `host` each change a copy of the noise, and compares them.
template <class T, class Device, class Host> void compare(Device device, Host host) {
  auto *actual = sycl::malloc_shared<uint8_t>(bytes, queue);
  std::vector<uint8_t> expected(noise, noise + bytes);
  host(reinterpret_cast<T *>(expected.data()));
  // Several launches, so that each candidate of FALX_TUNE=shuffle gets a turn.
  for (int round = 0; round < 6; round++) {
    std::memcpy(actual, noise, bytes);
    device(reinterpret_cast<T *>(actual));
    queue.wait();
    CHECK(std::memcmp(actual, expected.data(), bytes) == 0);
  }
  sycl::free(actual, queue);
}

// Runs `body(i, out)` in groups of `group`, the last of which is partly beyond the end.
template <class T, class Body> void each(Body body, std::size_t group = 64) {
  const auto kernel = [=](T *out) {
    const sycl::nd_range<1> range{(items + group - 1) / group * group, group};
    queue.parallel_for(range, [=](sycl::nd_item<1> item) {
      const int i = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
      if (i < items) body(i, out);
    });
  };
  compare<T>(kernel, [=](T *out) {
    for (int i = 0; i < items; i++) body(i, out);
  });
}

TEST_CASE("the fields of structures move together, whatever their sizes and spacing") {
  struct mixed {
    uint8_t a, b;
    uint16_t c;
    uint32_t d, unused, e, rest[3];
  };
  const auto *in = last<mixed>(items);
  const auto *pick = first<uint16_t>();
  each<mixed>([=](int i, mixed *out) {
    const mixed &from = in[pick[i] % items];
    if (from.a & 1) out[i].a = from.b, out[i].b = from.a, out[i].c = from.d, out[i].d = from.e;
  });
  each<uint8_t>([in = last<uint8_t>(3 * items)](int i, uint8_t *out) {
    for (int k = 0; k < 3; k++) out[3 * i + k] = in[3 * i + (k + 1) % 3] + k;
  });
  each<uint64_t>([in = last<uint64_t>(6 * items)](int i, uint64_t *out) {
    if (in[6 * i] % 5 == 0) return;
    for (int k = 0; k < 5; k++) out[5 * i + k] = in[6 * i + k] ^ in[6 * i + 5];
  });
}

TEST_CASE("a field is not read before it is written, nor written before it is read") {
  each<uint32_t>([](int i, uint32_t *out) {
    uint32_t *own = out + 9 * i, *same = own + own[8] % 3;
    own[0] += own[1];
    *same += 7;
    own[1] += own[2];
    own[2] = own[0] * same[1];
  });
}

TEST_CASE("work-items walk rows of their own, forwards and backwards") {
  each<uint32_t>(
      [in = last<uint32_t>(items * 45), length = noise[0] % 1 + 45](int i, uint32_t *out) {
        uint32_t sum = 0, *row = out + i * length;
        for (int k = 0; k < length; k++) row[k] = sum = 3 * sum + in[i * length + k] + row[k];
        for (int k = length - 2 - i % 3; k >= 0; k--) row[k] ^= row[k + 1] >> 1;
      });
}

template <class T> void near_and_far() {
  each<T>([in = last<T>(items), pick = first<uint16_t>()](int i, T *out) {
    const int mirrored = i + 5 < items ? i + 5 : 2 * items - 7 - i;
    T sum = in[mirrored] + in[i / 3] + in[items - 1 - i / 2];
    if (pick[i] & 1) sum += in[pick[i] % items] + in[i < 50 ? pick[i] % 9 : (i ^ 5) % items];
    if (pick[i] & 2) out[i % 1000 < 500 ? i : i ^ 1] = sum;
  });
}

TEST_CASE("elements of every size are gathered and scattered, near each other or not") {
  near_and_far<uint8_t>();
  near_and_far<uint16_t>();
  near_and_far<uint32_t>();
  near_and_far<uint64_t>();
}

TEST_CASE("an unsigned index may wrap in lanes that are masked off") {
  each<uint32_t>([in = first<uint32_t>()](int i, uint32_t *out) {
    for (unsigned k = unsigned(i) - 3; k < 3 * items; k += std::size_t(items)) out[i] += in[k];
  });
}

TEST_CASE("high bits are set or flipped in an index, also where the lanes cross a power of two") {
  for (const int shift : {0, 5})
    each<uint32_t>([=, in = first<uint32_t>(), high = noise[1] % 4](int i, uint32_t *out) {
      out[i] =
          in[(i + shift) | high << 7] + in[(i + shift) ^ 192] + in[high << 8 ^ (2 * i + shift)];
    });
}

TEST_CASE("three bytes of an aligned word are read together") {
  struct alignas(4) pixel {
    uint8_t red, green, blue;
  };
  each<uint32_t>([in = last<pixel>(items), pick = first<uint16_t>()](int i, uint32_t *out) {
    const pixel &far = in[pick[i] % items], &own = in[i];
    out[i] = far.red + 3 * far.green + 5 * far.blue + own.red * own.green * own.blue;
  });
}

TEST_CASE("lanes that leave a loop early keep their results, also when it starts anew") {
  each<uint32_t>([in = first<uint32_t>()](int i, uint32_t *out) {
    uint32_t sum = i;
    for (int round = 0; round < 3 + i % 2; round++) {
      uint32_t bits = in[i + round] >> i % 29, steps = 0;
      do {
        sum = 3 * sum + bits, steps++;
        if (sum % 61 == 0) break;
      } while (bits >>= 2);
      sum ^= steps;
    }
    out[i] = sum;
  });
}

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

TEST_CASE("the phases of a hierarchical kernel share variables and keep private ones") {
  // With this many groups, the compiler is told how large the launch is.
  constexpr std::size_t groups = 700, rows = 3, columns = 24, size = rows * columns;
  struct tally {
    uint32_t count = 5;
  };
  const auto *in = first<uint32_t>();
  const auto fold = [](const uint32_t *row, std::size_t own) {
    uint32_t sum = 0;
    for (std::size_t k = 0; k <= own; k++) sum = 3 * sum + row[k];
    return sum;
  };
  const auto device = [=](uint32_t *out) {
    queue.submit([&](sycl::handler &h) {
      const auto kernel = [=](sycl::group<2> group) {
        const std::size_t start = group.get_group_linear_id() * size;
        uint32_t shared[size];
        sycl::private_memory<uint32_t, 2> kept(group);
        sycl::private_memory<tally, 2> visits(group);
        out[start] += 1;
        group.parallel_for_work_item([&](sycl::h_item<2> item) {
          const std::size_t own = item.get_local().get_linear_id();
          shared[own] = in[start + own] + out[start], kept(item) = own;
        });
        group.parallel_for_work_item(sycl::range<2>(2 * rows, columns), [&](sycl::h_item<2> item) {
          kept(item) += fold(shared, item.get_physical_local().get_linear_id());
          visits(item).count++;
        });
        group.parallel_for_work_item([&](sycl::h_item<2> item) {
          out[start + item.get_local().get_linear_id()] = kept(item) * visits(item).count;
        });
      };
      h.parallel_for_work_group(sycl::range<2>(groups / 2, 2), sycl::range<2>(rows, columns),
                                kernel);
    });
  };
  compare<uint32_t>(device, [=](uint32_t *out) {
    for (std::size_t start = 0; start < groups * size; start += size) {
      uint32_t shared[size];
      for (std::size_t own = 0; own < size; own++) shared[own] = in[start + own] + out[start] + 1;
      for (std::size_t own = 0; own < size; own++)
        out[start + own] = (own + 2 * fold(shared, own)) * 7;
    }
  });
}

TEST_CASE("quotients and remainders of 64 bits are exact, whatever the sizes of their operands") {
  each<uint64_t>([in = first<uint64_t>()](int i, uint64_t *out) {
    const uint64_t y = in[2 * i] >> i % 64 | 1, any = i % 7 ? in[2 * i + 1] >> i / 64 % 40 : ~0ull;
    // A multiple of the divisor, or next to one.
    const uint64_t x = i % 3 ? any : any / y * y - i % 2;
    const int64_t s = i % 11 ? x : INT64_MIN, t = int64_t(y >> 1 | 2) * (i & 4 ? -1 : 1);
    out[4 * i] = x / y, out[4 * i + 1] = (x % ((y + 1) | 2)) ^ (x / 1000000007);
    out[4 * i + 2] = s / t, out[4 * i + 3] = int64_t(x ^ y) % t;
  });
}

TEST_CASE("functions of half give what they give on the host") {
  each<sycl::half>([in = first<uint16_t>()](int i, sycl::half *out) {
    const sycl::half x = in[i] / 64.f - 500, y = in[i + 1] / 64.f;
    out[2 * i] = sycl::fmax(sycl::floor(x), sycl::sqrt(y)),
            out[2 * i + 1] = sycl::fmin(x, sycl::round(y));
  });
}

TEST_CASE("a quotient by a common divisor is exact") {
  for (const int by : {3, 49, -98, 65537, INT32_MAX})
    each<int64_t>(
        [=, in = first<int>()](int i, int64_t *out) {
          const int x = i % 2 ? in[i] : in[i] / by * by;
          out[i] = x / by + unsigned(x) % unsigned(by) + (int64_t(x) * (i > 4000 ? x : 1)) / 1000 +
                   i % by;
        },
        3);
}

TEST_CASE("each work-item runs once, along whichever axis the lanes lie") {
  const auto body = [in = first<uint32_t>()](int x, int y, int z, int tag, uint32_t *out) {
    for (int k = 0; k < 3 + z; k++) out[(z * 36 + x) * 72 + y] += in[k * 72 + y] + tag;
  };
  const auto on_host = [=](bool is_tagged) {
    return [=](uint32_t *out) {
      for (int i = 0; i < 4 * 72 * 36; i++) {
        const int x = i % 36, y = i / 36 % 72, z = i / 36 / 72;
        body(x, y, z, is_tagged ? x / 4 + 100 * (y % 8) + z / 2 : 0, out);
      }
    };
  };
  compare<uint32_t>(
      [=](uint32_t *out) {
        queue.parallel_for(sycl::range{4, 72, 36},
                           [=](sycl::id<3> i) { body(i[2], i[1], i[0], 0, out); });
      },
      on_host(false));
  compare<uint32_t>(
      [=](uint32_t *out) {
        queue.parallel_for(sycl::nd_range<3>{{4, 72, 36}, {2, 8, 4}}, [=](sycl::nd_item<3> item) {
          const int tag = item.get_group(2) + 100 * item.get_local_id(1) + item.get_group(0);
          body(item.get_global_id(2), item.get_global_id(1), item.get_global_id(0), tag, out);
        });
      },
      on_host(true));
}

template <class T>
using atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

template <class T, class Update, class Plain> void updates(Update update, Plain plain) {
  const auto place = [](int i, int k) { return k % 2 ? (i * 31 + k * 4099) % 20000 : i % 7; };
  const auto clear = [](T *out) { std::fill_n(out, 20000, T(1 << 24)); };
  compare<T>(
      [=](T *out) {
        clear(out);
        queue.parallel_for(items, [=](int i) {
          for (int k = 0; k < 9; k++) update(atomic<T>{out[place(i, k)]}, i);
        });
      },
      [=](T *out) {
        clear(out);
        for (int i = 0; i < 9 * items; i++) plain(out[place(i / 9, i % 9)], i / 9);
      });
}

TEST_CASE(
    "updates that a thread gathers all arrive, and each floating-point one rounds by itself") {
  updates<int>([](auto to, int i) { to += i; }, [](int &to, int i) { to += i; });
  updates<uint64_t>([](auto to, int i) { to.fetch_min(i); },
                    [](uint64_t &to, int i) { to = std::min<uint64_t>(to, i); });
  updates<double>([](auto to, int i) { to += i; }, [](double &to, int i) { to += i; });
  updates<float>([](auto to, int) { to += 1; }, [](float &to, int) { to += 1; });
}

TEST_CASE("of the work-items that exchange one word, each succeeds once and sees another value") {
  auto *seen = sycl::malloc_shared<int>(items + 1, queue), *word = seen + items;
  *word = 0;
  queue
      .parallel_for(items,
                    [=](int i) {
                      int expected = i % 3;
                      while (!atomic<int>{*word}.compare_exchange_strong(expected, expected + 1)) {
                      }
                      seen[i] = expected;
                    })
      .wait();
  std::sort(seen, word);
  for (int i = 0; i <= items; i++) CHECK_EQ(seen[i], i);
  sycl::free(seen, queue);
}

TEST_CASE("sums over a group, and fused arithmetic, are the same in each launch") {
  auto *out = sycl::malloc_shared<float>(4800, queue);
  for (const std::size_t group : {24, 96, 192}) {
    std::vector<float> earlier;
    for (int round = 0; round < 6; round++) {
      const auto term = [in = first<uint16_t>()](int i) {
#pragma clang fp contract(fast) reassociate(on) reciprocal(on)
        float sum = i % 16 * 0.1f + 0.3f;
        for (int k = 0; k < 20 + in[0] % 2; k++) sum += in[i * 21 + k] * 0.37f / (i + 1) - k * 0.7f;
        return sum;
      };
      queue
          .parallel_for(sycl::nd_range<1>{4800, group},
                        [=](sycl::nd_item<1> item) {
                          const int i = item.get_global_id(0);
                          out[i] = term(i) +
                                   reduce_over_group(item.get_group(), term(i), sycl::plus<>());
                        })
          .wait();
      double expected = term(0);
      for (std::size_t i = 0; i < group; i++) expected += term(i);
      CHECK(std::abs(out[0] / expected - 1) < 1e-5);
      CHECK(earlier.empty() || std::equal(earlier.begin(), earlier.end(), out));
      earlier.assign(out, out + 4800);
    }
    for (const float value : earlier) digest = digest * 1000003 + sycl::bit_cast<uint32_t>(value);
  }
  sycl::free(out, queue);
}

int main() {
  const int status = check::run_cases();
  std::fprintf(stderr, "digest %llx\n", static_cast<unsigned long long>(digest));
  return status;
}
