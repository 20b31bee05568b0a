// The parts of the standard library that recurse, call through tables or want more of the C
// library.
#pragma clang diagnostic ignored "-Wdeprecated-declarations" // Of libstdc++ 12 itself.
#include "kernel_check.hpp"

#include <cinttypes>
#include <cmath>
#include <cstring>
#include <random>
#include <string_view>
#include <variant>

namespace {

// Runs `function(i)` in a kernel and on the host, for enough `i` that work-items part ways.
template <class Function> void agree(Function function, double tolerance = 0) {
  constexpr int count = 75;
  check::shared_array<double> results(count);
  check::queue()
      .parallel_for(count, [=, to = results.data()](sycl::id<1> i) { to[i] = function(int(i)); })
      .wait_and_throw();
  int wrong = 0;
  for (int i = 0; i < count; ++i)
    wrong += !(std::fabs(results[i] - function(i)) <= tolerance * (1 + std::fabs(results[i])));
  CHECK_EQ(wrong, 0);
}

struct Entry {
  int key, place;
  bool operator<(const Entry &other) const { return key < other.key; }
};

// Applies `algorithm` to a list of about `seed` entries, and hashes the result.
template <class Algorithm> unsigned digest(int seed, Algorithm algorithm) {
  Entry entries[80];
  for (int k = 0; k < seed + 5; ++k) entries[k] = {(k * 7 + seed) * (seed + 3) % 31, k};
  algorithm(entries, entries + seed + 5);
  unsigned hash = 0;
  for (int k = 0; k < seed + 5; ++k) hash = hash * 131 + entries[k].key * 97 + entries[k].place;
  return hash;
}

template <int N> struct Shape {
  int size;
  int area() const { return size * N; }
};
template <int... N> auto shape(int i, std::integer_sequence<int, N...>) {
  std::variant<Shape<N>...> chosen;
  ((i % sizeof...(N) == N ? void(chosen = Shape<N>{i}) : void()), ...);
  return chosen;
}

int twice(int x) { return 2 * x; }
int square(int x) { return x * x; }

} // namespace

TEST_CASE("sorting and merging work in kernels") {
  agree([](int i) {
    const auto whole = [big = Entry{i, 0}](Entry a, Entry b) {
      return a.key != b.key ? b < a : a.place + big.key < b.place + big.key;
    };
    return digest(i, [&](Entry *first, Entry *last) { std::sort(first, last, whole); });
  });
  agree([](int i) {
    int keys[80];
    for (int k = 0; k < i + 3; ++k) keys[k] = k * k * i % 101;
    std::nth_element(keys, keys + 1, keys + i + 3);
    const int second = keys[1];
    std::sort(keys, keys + i + 3);
    return std::is_sorted(keys, keys + i + 3) ? keys[i / 2] * 101 + second : -1;
  });
  agree([](int i) {
    return digest(i, [](Entry *first, Entry *last) {
      Entry *middle = std::stable_partition(first, last, [](Entry e) { return e.place % 3 == 0; });
      std::stable_sort(first, middle);
      std::stable_sort(middle, last);
      std::inplace_merge(first, middle, last);
      std::rotate(first, first + 2, last);
    });
  });
}

TEST_CASE("std::visit and constant tables of functions work in kernels") {
  agree([](int i) {
    const auto many = shape(i, std::make_integer_sequence<int, 13>());
    const auto few = shape(i / 2, std::make_integer_sequence<int, 3>());
    static constexpr int (*table[])(int) = {twice, square, twice};
    return std::visit([](auto a, auto b) { return a.area() - b.area(); }, many, few) +
           table[i % 3](i) + (i % 5 ? square : twice)(i);
  });
}

TEST_CASE("<cstring> and <cstdlib> work in kernels") {
  check::on_host_and_device([](int &failed, int one) {
    char text[16] = "xmarigold";
    const char *word = text + one;
    EXPECT(std::strcmp(word, "marigold") == 0 && std::strcmp(word, "\xe9") < 0);
    EXPECT(std::strncmp(word, "mark", 2 + one) == 0 && std::strncmp(word, "mare", 4) > 0);
    EXPECT(std::strchr(word, 'g') == word + 4 && !std::strchr(word, 'x'));
    EXPECT(std::strchr(word, one - 1) == word + 8 && std::strrchr(&"abab"[one], 'b')[-1] == 'a');
    EXPECT(std::strstr(word, "gold") == word + 4 && !std::strstr(word, "golden"));
    EXPECT(std::strspn(word, "ram") == 3 && std::strcspn(word, "dl") == 6);
    EXPECT(*std::strpbrk(word, "oi") == 'i' && !std::strpbrk(word, "yz"));
    EXPECT(std::string_view(word).find("ri") == 2 && !std::memchr(word, 'd', 6 + one));
    char copy[16] = "###############";
    std::strncat(std::strcat(std::strcpy(copy, word + 4), "en"), word, 1 + one);
    EXPECT(std::strcmp(copy, "goldenma") == 0 && copy[9] == '#');
    EXPECT(std::strncpy(copy, word + 6, 3 + one)[3] == 0 && copy[4] == 'e');

    EXPECT(std::div(-7 * one, 2).quot == -3 && std::div(-7L * one, 2L).rem == -1);
    EXPECT(std::lldiv(one * (1LL << 40) + 1, 2).rem == 1 && std::imaxabs(-one) == 1);
    EXPECT(std::isnan(std::nanf(word)) && std::scalbln(3.0f, 2L * one) == 12);
    const wchar_t wide[] = {L'a', L'b', wchar_t(one - 1), L'c', 0};
    EXPECT(std::wcslen(wide) == 2 && std::wstring_view(wide, 4).find(L'c') == 3);
#ifdef __GLIBC__
    int signs[2];
    EXPECT(lgammaf_r(-0.5f * one, signs) > 1 && lgammaf_r(-1.5f * one, signs + 1) < 1);
    EXPECT(signs[0] == -1 && signs[1] == 1);
#endif
    EXPECT(std::nexttoward(1.0f * one, 2.0f * one) == 1 + FLT_EPSILON);
  });
}

TEST_CASE("<random> and the special functions work in kernels") {
  agree(
      [](int i) {
#ifdef __aarch64__
        // In Arm's `long double`, the host takes an engine of 24 bits for one of 23.
        std::mt19937 small(i + 1);
#else
        std::ranlux24_base small(i + 1);
#endif
        std::mt19937_64 wide(i);
        std::minstd_rand odd(i * 977 + 1);
        return std::uniform_real_distribution<float>(0, 1)(small) +
               std::uniform_int_distribution<int>(0, i)(wide) +
               std::bernoulli_distribution(0.3)(odd) + std::normal_distribution<double>()(wide) +
               std::gamma_distribution<double>(2)(odd) +
               std::exponential_distribution<double>()(small) +
               std::poisson_distribution<int>(4)(wide);
      },
      1e-6);
#ifdef __GLIBCXX__
  agree(
      [](int i) {
        const double x = 0.01 * (i + 1);
        return std::cyl_bessel_j(1, 9 * x) + std::legendre(3, x) + std::beta(x, 2) +
               std::expint(x) + std::comp_ellint_1(x) + std::hermite(2, x) +
               std::nexttoward(float(x), x);
      },
      1e-9);
#endif
}

int main() { return check::run_cases(); }
