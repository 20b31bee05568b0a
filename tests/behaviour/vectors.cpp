// `vec` and its swizzles, `marray` and `half`.
#define SYCL_SIMPLE_SWIZZLES
#include "kernel_check.hpp"

#include <sycl/ext/intel/esimd.hpp>

#include <sstream>
#include <unordered_set>

using check::holds;
using namespace sycl;

static_assert(sizeof(float3) == 16 && alignof(float3) == 16 && float3::byte_size() == 16);
static_assert(sizeof(double16) == 128 && alignof(double16) == 64 && sizeof(vec<char, 1>) == 1);
static_assert(sizeof(mfloat3) == 12 && alignof(mfloat3) == 4 && sizeof(marray<float4, 2>) == 32);
static_assert(sizeof(half) == 2 && std::is_trivially_default_constructible_v<half4>);
static_assert(std::is_trivially_copyable_v<half4> && std::is_trivially_copyable_v<mhalf4>);
static_assert(std::is_standard_layout_v<float4> && std::is_standard_layout_v<mfloat4>);
static_assert(!std::is_constructible_v<float4, float, float>);
static_assert(!std::is_constructible_v<float4, int2, int2> &&
              !std::is_convertible_v<float, float4>);
static_assert(!std::is_invocable_v<std::modulus<>, float4, float4>);
static_assert(!std::is_invocable_v<std::plus<>, float4, float2>);
static_assert(!std::is_assignable_v<decltype(float2().xx()), float2>);
static_assert((int4(1, int2(2, 3), 4) * 2).z() == 6 && marray(1, 2, 3)[2] == 3);

TEST_CASE("vec is built from scalars, vecs and swizzles") {
  check::on_host_and_device([](int &failed, int one) {
    const int2 pair(one, 2);
    const int8 all(pair, 3.9, pair.yx(), int3(7));
    EXPECT(holds(all, 1, 2, 3, 2, 1, 7, 7, 7));
    EXPECT(all.s2() == 3 && all.s7() == 7 && pair.y() == 2);
    EXPECT(holds(float4{}, 0, 0, 0, 0));
    float3 filled;
    filled = one;
    EXPECT(holds(filled, 1, 1, 1));

    vec<int, 1> single = one;
    const long plain = single + 2;
    EXPECT(plain == 3 && single == 1 && holds(pair * (single + single), 2, 4));
    EXPECT(static_cast<int>(vec<half, 1>(one * 2.5f)) == 2);
  });
}

// The headers have functions of these names too, which argument-dependent lookup must not find.
template <class T> constexpr int neighbour(T, bool) { return -1; }
template <class T> constexpr int element_at(const T &, int) { return -1; }
static_assert(neighbour(int2(1), true) == -1 && element_at(int4(1).lo(), 0) == -1);
static_assert(
    std::is_same_v<decltype(neighbour(accessor<int, 2>().begin(), true) +
                            element_at(accessor<int>(), 0) + element_at(local_accessor<int>(), 0)),
                   int>);

static_assert((ushort2(65535) * ushort2(65535)).x() == 1);

TEST_CASE("an operand may be a braced list, or whatever converts to the vector") {
  check::on_host_and_device([](int &failed, int one) {
    int4 v(one), other(1, 2, 3, 4);
    EXPECT(holds(v += {1, 2, 3, 4}, 2, 3, 4, 5) && holds(v - std::ref(other), 1, 1, 1, 1));
    EXPECT(holds(v *= std::cref(other), 2, 6, 12, 20));
    const int source[] = {7, 8, 9, 10};
    const auto &low = v.lo();
    low.load(one, source);
    EXPECT(holds(v, 9, 10, 12, 20));
  });
}

TEST_CASE("operators work on each element, and vec comparisons give all ones") {
  check::on_host_and_device([](int &failed, int one) {
    int4 v = int4(7, -8, 9, 0) * one;
    EXPECT(holds(v + 1, 8, -7, 10, 1) && holds(10 - v, 3, 18, 1, 10) && holds(-v, -7, 8, -9, 0));
    EXPECT(holds(v / 2, 3, -4, 4, 0) && holds(v % int4(4, 3, 2, 1), 3, -2, 1, 0));
    EXPECT(holds(v & 3, 3, 0, 1, 0) && holds(v | 1, 7, -7, 9, 1) && holds(v ^ v, 0, 0, 0, 0));
    EXPECT(holds(~v, -8, 7, -10, -1) && holds(v >> 1, 3, -4, 4, 0) && holds(1 << v.xw(), 128, 1));
    EXPECT(holds(v > 0, -1, 0, -1, 0) && holds(!v, 0, 0, 0, -1) && holds(v && 1, -1, -1, -1, 0));
    EXPECT(holds(v++, 7, -8, 9, 0) && holds(--v, 7, -8, 9, 0) && holds(v *= v, 49, 64, 81, 0));
    EXPECT(holds(uchar2(250, 3) + one * 10, 4, 13));
    SAME_TYPE(double2() < 1, long2);
    SAME_TYPE(uchar2() == uchar2(), char2);

    const vec<std::byte, 2> bytes(std::byte(one), std::byte{6});
    EXPECT(holds(bytes ^ std::byte{3}, 2, 5));

    struct colour : float3 {
      using float3::float3;
    } shade(one, 2, 3);
    shade += shade * 2;
    EXPECT(holds(shade, 3, 6, 9));

    marray<short, 5> m(mshort2(one, 2), 3, mshort2(4));
    m += 1;
    EXPECT(holds(2 * m, 4, 6, 8, 10, 10) && holds(m >= 4, 0, 0, 1, 1, 1));
    SAME_TYPE(!m, marray<bool, 5>);
    int sum = 0;
    for (short element : m) sum += element;
    EXPECT(sum == 19 && holds(mfloat2(), 0, 0));
  });
}

TEST_CASE("swizzles read and write the vec that they view") {
  check::on_host_and_device([](int &failed, int one) {
    int4 v = int4(1, 2, 3, 4) * one;
    EXPECT(holds(v.wzyx(), 4, 3, 2, 1) && holds(v.rrb(), 1, 1, 3));
    EXPECT(holds(v.lo(), 1, 2) && holds(v.hi(), 3, 4) && holds(v.odd(), 2, 4));
    EXPECT(holds(v.wzyx().even(), 4, 2) && v.zyx().hi().x() == 1);
    EXPECT(holds(v.swizzle<elem::w, elem::s0>() * v.xy(), 4, 2));
    v = v.wzyx();
    EXPECT(holds(v, 4, 3, 2, 1));
    v.wzyx() = v;
    EXPECT(holds(v, 1, 2, 3, 4));
    v.yz() = v.xy();
    EXPECT(holds(v, 1, 1, 2, 4));
    v.xw() += v.wx();
    v.yz()++;
    EXPECT(holds(v, 5, 2, 3, 5));
    v.even() = 0;
    v.wzy().lo().y() = 8;
    v.yw() = {6, 7};
    EXPECT(holds(v, 0, 6, 8, 7));
    int4 other(9);
    other.xy() = v.xy();
    const int scalar = v.swizzle<2>();
    EXPECT(holds(other, 0, 6, 9, 9) && scalar == 8);
    EXPECT(holds(int16(v, other, v, v + 1).hi().hi(), 1, 7, 9, 8));
  });
}

TEST_CASE("convert rounds as it is told, and as keeps the bits") {
  check::on_host_and_device([](int &failed, int one) {
    using mode = rounding_mode;
    const float4 v = float4(2.5, -2.5, 3.5, -0.75) * one;
    EXPECT(holds(v.convert<int>(), 2, -2, 4, -1));
    EXPECT(holds(v.convert<int, mode::rtz>(), 2, -2, 3, 0));
    EXPECT(holds(v.convert<int, mode::rte>(), 2, -2, 4, -1));
    EXPECT(holds(v.convert<long, mode::rtp>(), 3, -2, 4, 0));
    EXPECT(holds(v.convert<half>().convert<short, mode::rtn>(), 2, -3, 3, -1));

    const int4 n = int4(0x1000003, -0x1000003, INT32_MAX, 5) * one;
    EXPECT(holds(n.convert<float>(), 0x1000004, -0x1000004, 0x1p31, 5));
    EXPECT(holds(n.convert<float, mode::rtz>(), 0x1000002, -0x1000002, 0x1p31 - 128, 5));
    EXPECT(holds(n.convert<float, mode::rtp>(), 0x1000004, -0x1000002, 0x1p31, 5));
    EXPECT(holds(n.convert<half, mode::rtn>(), 65504, -HUGE_VALF, 65504, 5));
    EXPECT(holds(ulong2(-one).convert<double, mode::rtz>(), 0x1p64 - 2048, 0x1p64 - 2048));

    const double4 d = double4(1 + 0x1p-30, -1e-300, 1e300, 0.5) * one;
    EXPECT(holds(d.convert<float, mode::rtp>(), 1 + 0x1p-23, 0, HUGE_VALF, 0.5));
    EXPECT(holds(d.convert<float, mode::rtn>(), 1, -0x1p-149, 0x1.fffffep127, 0.5));
    EXPECT(holds(d.convert<half, mode::rtz>(), 1, 0, 65504, 0.5));

    EXPECT(holds(v.xy().as<uint2>(), 0x40200000, 0xc0200000));
    EXPECT(holds(vec<int, 1>(0x04030200 + one).as<uchar4>(), 1, 2, 3, 4));
    EXPECT(bit_cast<float>(0x3f7fffff + one) == 1);
  });
}

TEST_CASE("load and store count in whole vecs, without padding") {
  check::shared_array<float> values(3 * 21);
  for (int i = 0; i < 3 * 21; ++i) values[i] = i;
  check::queue()
      .parallel_for(20,
                    [data = values.data()](id<1> i) {
                      float3 v;
                      v.load(i, raw_global_ptr<const float>(data));
                      v.zyx().store<addrspace_global>(i, global_ptr<float>(data));
                    })
      .wait_and_throw();
  for (int i = 0; i < 3 * 21; ++i) CHECK_EQ(values[i], i < 60 ? i / 3 * 3 + 2 - i % 3 : i);
}

TEST_CASE("half rounds once, to nearest even, after each operation") {
  check::on_host_and_device([](int &failed, int one) {
    const auto bits = [](half value) { return bit_cast<std::uint16_t>(value); };
    half h = one;
    EXPECT(bits(h) == 0x3c00 && bits(-h) == 0xbc00 && bits(h / 3) == 0x3555);
    EXPECT(half(2048) + h == 2048 && half(2050) + h == 2052 && (half(2048) + h) + h == 2048);
    EXPECT(bits(one * (1 + 0x1p-11 + 0x1p-40)) == 0x3c01);
    EXPECT(bits(one * 65519.0f) == 0x7bff && bits(one * 65520) == 0x7c00);
    EXPECT(bits(one * 0x1p-24f) == 1 && bits(one * 0x1p-25f) == 0);
    EXPECT(h++ == 1 && --h == 1 && (h *= 2.5) == 2.5 && h > 2 && 3.0 > h);
    SAME_TYPE(h * 2, half);
    SAME_TYPE(2.0f * h, float);
    SAME_TYPE(h - 1.0, double);
    EXPECT(holds(half2(h, 1) * h + 1, 7.25, 3.5));
  });
}

TEST_CASE("half works with streams, hashes and numeric_limits") {
  std::stringstream text;
  text << half(1.5f);
  CHECK_EQ(text.str(), "1.5");
  half read = 0;
  text >> read;
  CHECK_EQ(read, 1.5f);
  CHECK_EQ((std::unordered_set<half>{0.0f, -0.0f, 1, 1.0}.size()), 2);

  using limits = std::numeric_limits<half>;
  static_assert(limits::is_specialized && limits::is_iec559 && limits::digits == 11);
  CHECK_EQ(bit_cast<std::uint16_t>(limits::max()), 0x7bff);
  CHECK_EQ(bit_cast<std::uint16_t>(limits::min()), 0x0400);
  CHECK_EQ(bit_cast<std::uint16_t>(1 + limits::epsilon()), 0x3c01);
  CHECK(limits::quiet_NaN() != limits::quiet_NaN());
}

TEST_CASE("braces take one value of another type") {
  check::on_host_and_device([](int &failed, int one) {
    EXPECT(sycl::vec<float, 1>{one}[0] == 1 && sycl::marray<short, 1>{one + 0.75f}[0] == 1);
    EXPECT(sycl::uchar4{one + 1}[3] == 2 && sycl::marray<float, 3>{one}[2] == 1);
  });
}

TEST_CASE("explicit SIMD vectors promote their elements, and their views write through") {
  check::on_host_and_device([](int &failed, int one) {
    using namespace sycl::ext::intel::esimd;
    const simd<std::uint8_t, 8> bytes(248, one);
    SAME_TYPE(bytes + bytes, simd<int, 8>);
    simd<int, 8> sums = bytes + bytes;
    sums.select<4, 2>(0) = sums.select<4, 1>(0);
    sums.select<2, 2>(1) -= 400;
    sums.select<4, 2>(1).select<2, 1>(2) = -(bytes.select<2, 1>(0) >> 3);
    int out[8];
    block_store(out, sums);
    const int expected[] = {496, 98, 498, 102, 500, -31, 502, -31};
    EXPECT(std::equal(out, out + 8, expected));
    EXPECT(reduce<float>(convert<float>(block_load<int, 2>(out)) * 0.5f, std::plus<>()) == 297);
  });
}

int main() { return check::run_cases(); }
