// Kernels whose layers of functions are too big to inline whole, against the same code on the host.
#include "kernel_check.hpp"

namespace {

using word = std::uint32_t;
constexpr word table[8] = {3, 1, 4, 1, 5, 9, 2, 6};

// It divides, loops and reads a table, none of which an idle lane may do.
word scramble(word x, word divisor) {
  for (word round = x % 3; round != 0; --round) x = x * 5 + table[x % 8];
  return (x ^ x >> 7) * 2654435761u + 1000 / divisor;
}

template <int Level> word mix(word x, word divisor) {
  if constexpr (Level == 0)
    return scramble(x, divisor);
  else
    return mix<Level - 1>(mix<Level - 1>(x, divisor) + 1, divisor) ^
           mix<Level - 1>(mix<Level - 1>(x + 2, divisor) + 3, divisor);
}

struct number {
  std::uint64_t limbs[3];
  float weight;
  bool is_odd;
};

template <std::size_t... Step>
number product(const number &a, const number &b, std::index_sequence<Step...>) {
  std::uint64_t x[3] = {a.limbs[0], a.limbs[1], a.limbs[2]};
  const std::uint64_t y[3] = {b.limbs[0], b.limbs[1], b.limbs[2]};
  ((x[Step % 3] += (x[(Step + 1) % 3] >> 9) * (y[Step / 3 % 3] | 1) + Step), ...);
  return {{x[0], x[1], x[2]}, sycl::fmod(a.weight + b.weight, 64.f), a.is_odd != (x[0] % 2 != 0)};
}

// The result may be one of the arguments.
template <int Level> void multiply(number *result, const number *a, const number *b) {
  if constexpr (Level == 0) {
    *result = product(*a, *b, std::make_index_sequence<48>{});
  } else {
    number square;
    multiply<Level - 1>(&square, a, a);
    multiply<Level - 1>(result, &square, b);
    multiply<Level - 1>(result, result, &square);
  }
}

template <class Function> void same_as_on_host(Function function) {
  constexpr word count = 45;
  check::shared_array<std::uint64_t> results(count);
  check::queue()
      .parallel_for(count, [=, out = results.data()](sycl::id<1> i) { out[i] = function(word(i)); })
      .wait_and_throw();
  for (word i = 0; i < count; ++i) CHECK_EQ(results[i], function(i));
}

} // namespace

TEST_CASE("a helper runs for the work-items that call it, and for no others") {
  same_as_on_host([seed = word(7)](word i) -> std::uint64_t {
    return i % 4 == 0 ? mix<3>(seed, seed) : mix<6>(i, i % 4);
  });
}

TEST_CASE("a helper takes and gives structures, which may be the same") {
  same_as_on_host([](word i) -> std::uint64_t {
    number a{{i, 3, 1}, float(i), true}, b{{5, i * i, 9}, 2.5f, false};
    multiply<4>(&a, &a, &b);
    return a.limbs[0] ^ a.limbs[1] ^ (a.limbs[2] + word(2 * a.weight) + a.is_odd);
  });
}

TEST_CASE("work-items that have called a helper unequally often still meet at a barrier") {
  constexpr word count = 48, items = 24;
  const auto before = [](word i) { return i % 3 == 0 ? i : mix<5>(i, i % 3); };
  check::shared_array<word> results(count);
  check::queue().submit([&](sycl::handler &h) {
    sycl::local_accessor<word> passed(items, h);
    h.parallel_for(sycl::nd_range<1>(count, items), [=, out = results.data()](sycl::nd_item<1> it) {
      const word i = it.get_global_id(0);
      passed[i % items] = before(i);
      sycl::group_barrier(it.get_group());
      out[i] = mix<5>(passed[items - 1 - i % items], 5);
    });
  });
  check::queue().wait_and_throw();
  for (word i = 0; i < count; ++i)
    CHECK_EQ(results[i], mix<5>(before(i / items * items + items - 1 - i % items), 5));
}

int main() { return check::run_cases(); }
