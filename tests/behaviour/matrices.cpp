// sycl_ext_oneapi_matrix, and arithmetic on the bytes of words.
#include "kernel_check.hpp"

#include <cmath>

namespace ext = sycl::ext::oneapi::experimental;
namespace intel = sycl::ext::intel::experimental::matrix;
using namespace ext::matrix;
using check::shared_array;
using std::size_t;
using sycl::half, sycl::sub_group, sycl::ext::oneapi::bfloat16;

constexpr layout by_rows = layout::row_major, by_columns = layout::col_major;
// Every work-group has this many work-items, and each of its sub-groups does the same.
constexpr size_t items = 32;

template <class T> using stored = std::conditional_t<std::is_same_v<T, precision::tf32>, float, T>;

template <class T> auto pointer(T *raw) {
  return sycl::multi_ptr<T, sycl::access::address_space::generic_space,
                         sycl::access::decorated::no>(raw);
}

template <class T> size_t offset(layout order, size_t row, size_t column, size_t stride) {
  constexpr size_t depth = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  if (order == layout::ext_intel_packed) return row / depth * stride + column * depth + row % depth;
  return order == by_rows ? row * stride + column : column * stride + row;
}

// Bytes take their whole range. The other values are so small that every sum is exact.
template <class T> T sample(size_t seed) {
  const size_t mixed = seed * 2654435761u >> 13;
  return static_cast<T>(sizeof(T) == 1 ? int(mixed % 256) : int(mixed % 5) - 2);
}

template <class T> struct samples : shared_array<T> {
  samples(size_t size, size_t seed) : shared_array<T>(size) {
    for (size_t i = 0; i < size; ++i) (*this)[i] = sample<T>(seed + i);
  }
};

template <class Kernel> void run(Kernel kernel) {
  check::queue().parallel_for(sycl::nd_range<1>(items, items), kernel).wait_and_throw();
}

// Checks 2 * A * B + C, from global or local memory, once aligned and once not.
template <class A, class B, class C, class D, size_t M, size_t N, size_t K, layout OfA, layout OfB,
          layout OfC, bool IsLocal = false>
void multiply(int line = __builtin_LINE()) {
  constexpr size_t pitch = 80, size = 64 * (pitch + 1) + 1;
  const auto room = check::queue().get_device().get_info<sycl::info::device::local_mem_size>();
  if (IsLocal && size * (sizeof(stored<A>) + sizeof(stored<B>)) > room)
    return check::skip("one of its products needs more local memory than there is");
  const samples<stored<A>> a(size, 1);
  const samples<stored<B>> b(size, 2 * size);
  const samples<C> c(size, 3 * size);
  for (const size_t skew : {0, 1}) {
    const size_t stride = pitch + skew;
    const shared_array<D> d(size, D(99));
    check::queue().submit([&](sycl::handler &h) {
      sycl::local_accessor<stored<A>> own_a(IsLocal ? size : 1, h);
      sycl::local_accessor<stored<B>> own_b(IsLocal ? size : 1, h);
      h.parallel_for(sycl::nd_range<1>(items, items), [=, a = a.data(), b = b.data(), c = c.data(),
                                                       d = d.data()](sycl::nd_item<1> item) {
        const sub_group group = item.get_sub_group();
        if constexpr (IsLocal) {
          for (size_t i = item.get_local_id(0); i < size; i += items)
            own_a[i] = a[i], own_b[i] = b[i];
          sycl::group_barrier(item.get_group());
        }
        joint_matrix<sub_group, A, use::a, M, K, OfA> left;
        joint_matrix<sub_group, B, use::b, K, N, OfB> right;
        joint_matrix<sub_group, C, use::accumulator, M, N> start;
        joint_matrix<sub_group, D, use::accumulator, M, N> sum;
        joint_matrix_load(group, left, pointer((IsLocal ? &own_a[0] : a) + skew), stride);
        joint_matrix_load(group, right, pointer((IsLocal ? &own_b[0] : b) + skew), stride);
        joint_matrix_load(group, start, pointer<const C>(c + skew), stride, OfC);
        joint_matrix_mad(group, sum, left, right, start);
        joint_matrix_mad(group, sum, left, right, sum);
        if (group.get_group_linear_id() == 0)
          joint_matrix_store(group, sum, pointer(d + skew), stride, OfC);
      });
    });
    check::queue().wait_and_throw();

    std::vector<double> expected(size, 99);
    for (size_t row = 0; row < M; ++row)
      for (size_t column = 0; column < N; ++column) {
        const size_t at = skew + offset<C>(OfC, row, column, stride);
        expected[at] = double(c[at]);
        for (size_t k = 0; k < K; ++k)
          expected[at] += 2 * double(a[skew + offset<stored<A>>(OfA, row, k, stride)]) *
                          double(b[skew + offset<stored<B>>(OfB, k, column, stride)]);
      }
    if (!std::equal(d.begin(), d.end(), expected.begin(),
                    [](D actual, double wanted) { return double(actual) == wanted; }))
      check::fail(__FILE__, line, skew ? "the unaligned product is wrong" : "the product is wrong");
  }
}

using s8 = std::int8_t;
using u8 = std::uint8_t;
using tf32 = precision::tf32;
constexpr layout packed = layout::ext_intel_packed;

TEST_CASE("halves are multiplied in every layout, with either accumulator") {
  multiply<half, half, float, float, 16, 16, 16, by_rows, by_rows, by_rows>();
  multiply<half, half, half, half, 32, 8, 16, by_columns, by_columns, by_columns>();
  multiply<half, half, half, float, 8, 32, 16, by_rows, by_rows, by_rows, true>();
  multiply<half, half, float, half, 16, 16, 32, by_columns, by_columns, by_rows, true>();
}

TEST_CASE("bfloat16, tf32 and double are multiplied") {
  multiply<bfloat16, bfloat16, float, bfloat16, 16, 16, 16, by_rows, packed, by_rows>();
  multiply<tf32, tf32, float, float, 16, 16, 8, by_rows, by_rows, by_columns, true>();
  multiply<double, double, double, double, 8, 8, 4, by_rows, by_columns, by_rows>();
}

TEST_CASE("bytes of either sign are multiplied") {
  multiply<s8, s8, int, int, 32, 16, 64, by_rows, by_columns, by_rows, true>();
  multiply<u8, u8, int, int, 16, 32, 32, by_columns, packed, by_columns>();
  multiply<s8, s8, int, int, 16, 16, 16, by_rows, by_columns, by_rows, true>();
  multiply<u8, u8, int, int, 8, 16, 32, by_rows, packed, by_rows>();
  multiply<u8, s8, int, int, 16, 16, 64, by_rows, by_columns, by_rows>();
  multiply<s8, u8, int, int, 20, 32, 12, by_columns, by_rows, by_rows>();
}

TEST_CASE("a matrix of an odd shape touches nothing beyond itself") {
  multiply<bfloat16, bfloat16, float, float, 5, 19, 7, by_rows, by_columns, by_rows>();
  multiply<s8, s8, int, int, 1, 3, 33, by_rows, by_rows, by_columns>();
}

template <class Factor> void visit_and_copy() {
  const shared_array<float> result(256);
  const shared_array<int> visits(256);
  run([out = result.data(), visits = visits.data()](sycl::nd_item<1> item) {
    const sub_group group = item.get_sub_group();
    if (group.get_group_linear_id() != 0) return;
    joint_matrix<sub_group, float, use::accumulator, 16, 16> numbers, sum;
    joint_matrix<sub_group, Factor, use::a, 16, 16, by_rows> left;
    joint_matrix<sub_group, Factor, use::b, 16, 16, by_rows> right;
    intel::joint_matrix_apply(group, numbers, [&](float &x, size_t row, size_t column) {
      x = float(row) - 2 * float(column);
      ++visits[16 * row + column];
    });
    joint_matrix_copy(group, numbers, left);
    joint_matrix_copy(group, numbers, right);
    joint_matrix_fill(group, sum, 3);
    joint_matrix_mad(group, sum, left, right, sum);
    joint_matrix_apply(group, sum, [](float &x) { x *= 2; });
    joint_matrix_apply(group, numbers, sum, [](float x, float &y) { y += x; });
    joint_matrix_store(group, sum, pointer(out), 16, by_rows);
  });
  for (int row = 0; row < 16; ++row)
    for (int column = 0; column < 16; ++column) {
      int sum = 3;
      for (int k = 0; k < 16; ++k) sum += (row - 2 * k) * (k - 2 * column);
      CHECK_EQ(result[16 * row + column], float(2 * sum + row - 2 * column));
      CHECK_EQ(visits[16 * row + column], 1);
    }
}

TEST_CASE("each element is visited once, and is copied between types and uses") {
  visit_and_copy<bfloat16>();
  visit_and_copy<half>();
}

TEST_CASE("sums of bytes in an array are chosen at run time, and scaled as floats") {
  const samples<s8> bytes(2 * 16 * 32, 5);
  const shared_array<float> result(256);
  run([in = bytes.data(), out = result.data(), rounds = 3](sycl::nd_item<1> item) {
    const sub_group group = item.get_sub_group();
    joint_matrix<sub_group, s8, use::a, 16, 32, by_rows> left;
    joint_matrix<sub_group, s8, use::b, 32, 16, by_columns> right;
    joint_matrix<sub_group, int, use::accumulator, 16, 16> sums[2];
    joint_matrix<sub_group, float, use::accumulator, 16, 16> scaled;
    joint_matrix_load(group, left, pointer(in), 32);
    joint_matrix_load(group, right, pointer(in + 16 * 32), 32);
    for (auto &sum : sums) joint_matrix_fill(group, sum, 0);
    for (int i = 0; i < rounds; ++i) joint_matrix_mad(group, sums[i % 2], left, right, sums[i % 2]);
    joint_matrix_fill(group, scaled, 1);
    joint_matrix_apply(group, sums[0], scaled, [](int sum, float &x) {
      if (sum > 0) x = 0.25f * float(sum);
    });
    if (group.get_group_linear_id() == 0)
      joint_matrix_store(group, scaled, pointer(out), 16, by_rows);
  });
  for (int i = 0; i < 256; ++i) {
    int sum = 0;
    for (int k = 0; k < 32; ++k) sum += bytes[i / 16 * 32 + k] * bytes[(16 + i % 16) * 32 + k];
    CHECK_EQ(result[i], sum > 0 ? 0.5f * float(sum) : 1);
  }
}

TEST_CASE("the queries give shapes, and tf32 rounds to nearest even") {
  using usual = matrix_params<ext::architecture::nvidia_gpu_sm_80, tf32, tf32, float>;
  static_assert(usual::M == 16 && usual::N == 16 && usual::K == 8);
  using chosen = matrix_params<ext::architecture::intel_cpu_spr, s8, u8, int, int, 4, 8, 32>;
  static_assert(std::is_same_v<chosen::joint_matrix_b<sub_group, by_rows>,
                               joint_matrix<sub_group, u8, use::b, 32, 8, by_rows>>);
  const auto all = check::queue().get_device().get_info<ext::info::device::matrix_combinations>();
  CHECK(std::any_of(all.begin(), all.end(), [](const combination &it) {
    return it.atype == matrix_type::bf16 && it.dtype == matrix_type::fp32 &&
           it.msize + it.max_msize == 16 && it.nsize + it.max_nsize == 16;
  }));
  CHECK_EQ(round_to_tf32(1 + 0x1p-11f), 1.0f);
  CHECK_EQ(round_to_tf32(1 + 0x3p-11f), 1 + 0x1p-9f);
  CHECK(std::isnan(round_to_tf32(sycl::bit_cast<float>(0x7f800001))));
}

// A GPU has one instruction for each of these.
TEST_CASE("dot products and permutations of bytes give what the host gives") {
  const auto compute = [](std::uint32_t x, std::uint32_t y, std::uint32_t *out) {
    using sycl::ext::oneapi::dot_acc;
    const auto byte = [](std::uint64_t of, std::uint32_t at) { return u8(of >> 8 * at); };
    out[0] = dot_acc(int(x), int(y), 7);
    out[1] = dot_acc(x * 3, int(y * 5), dot_acc(x * 7, y * 9, 1));
    out[2] = dot_acc(int(x >> 4 & 0x0f0f0f0f), int(y + 1), 0);
    out[3] = dot_acc(int((x & 0x0f0f0f0f) | (y << 3 & 0x10101010)), int(y + 2), 0);
    out[4] = byte(x, 2) | byte(y, 0) << 8 | byte(x, 0) << 16 | std::uint32_t(byte(y, 1)) << 24;
    out[7] = dot_acc(
        int((std::uint16_t(x >> 3) | std::uint32_t(std::uint16_t(y * y)) << 16) & 0x0f0f0f0f),
        int(y + 3), 0);
    std::uint32_t picked = 0, reversed = 0;
    for (int at = 0; at < 4; ++at) {
      picked |= std::uint32_t(byte(std::uint64_t(y) << 32 | x, (x + y) >> 4 * at & 7)) << 8 * at;
      reversed += s8(byte(x + 1, at)) * s8(byte(y, 3 - at) - 32);
    }
    out[5] = picked, out[6] = reversed;
  };
  constexpr size_t count = 500, each = 8;
  const shared_array<std::uint32_t> results(count * each);
  const auto word = [](size_t seed) { return std::uint32_t(seed * 0x9e3779b97f4a7c15 >> 29); };
  check::queue().parallel_for(count, [=, out = results.data()](sycl::id<1> i) {
    compute(word(i), word(i + count), out + each * i);
  });
  check::queue().wait_and_throw();
  for (size_t i = 0; i < count; ++i) {
    std::uint32_t expected[each];
    compute(word(i), word(i + count), expected);
    if (!CHECK_EQ(std::mismatch(expected, expected + each, &results[each * i]).first - expected, 8))
      break;
  }
}

int main() { return check::run_cases(); }
