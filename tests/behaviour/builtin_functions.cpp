// The built-in functions whose results are exact, and every function's forms for vectors.
#include "kernel_check.hpp"

using check::holds;
using sycl::half;

namespace {

template <class T> bool near(T actual, double expected) {
  return sycl::fabs(actual - expected) <=
         8 * double{std::numeric_limits<T>::epsilon()} * sycl::fabs(expected);
}

template <class T> void check_second_results() {
  check::on_host_and_device([](int &failed, int one) {
    using limits = std::numeric_limits<T>;
    const T unit = one, inf = unit * limits::infinity(), nan = inf - inf;
    T second = 0;
    int number = 0;
    EXPECT(sycl::fract(unit * T(-2.25), &second) == T(0.75) && second == -3);
    EXPECT(sycl::fract(-unit * limits::min(), &second) == 1 - limits::epsilon() / 2);
    EXPECT(sycl::fract(-inf, &second) == 0 && second == -inf);
    EXPECT(sycl::isnan(sycl::fract(nan, &second)) && sycl::isnan(second));
    EXPECT(sycl::modf(unit * T(-2.25), &second) == T(-0.25) && second == -2);
    EXPECT(sycl::modf(inf, &second) == 0 && second == inf);
    EXPECT(sycl::frexp(unit * 48, &number) == T(0.75) && number == 6);
    const T tiny = unit * limits::denorm_min();
    EXPECT(tiny == 0 || (sycl::frexp(tiny, &number) == T(0.5) &&
                         number == limits::min_exponent - limits::digits + 1));
    EXPECT(near(sycl::sincos(unit, &second), 0.8414709848078965) &&
           near(second, 0.5403023058681398));
    EXPECT(sycl::remquo(unit * 302, T(3), &number) == -1 && number == 101);
    EXPECT(sycl::remquo(unit * -2000, T(3), &number) == 1 && number == -(667 % 128));
    EXPECT(near(sycl::lgamma_r(unit * T(-0.5), &number), 1.2655121234846454) && number == -1);
    EXPECT(near(sycl::lgamma_r(unit * 5, &number), 3.1780538303479458) && number == 1);
    EXPECT(sycl::lgamma_r(unit * T(-1.5), sycl::private_ptr<int>(&number)) > 0 && number == 1);
    EXPECT(sycl::ilogb(unit * 40) == 5);

    EXPECT(sycl::nextafter(unit, inf) == 1 + limits::epsilon());
    EXPECT(sycl::nextafter(unit - 1, -inf) == -limits::denorm_min());
    EXPECT(sycl::nextafter(inf, unit) == limits::max());
    EXPECT(sycl::fmax(nan, unit) == 1 && sycl::fmin(unit, nan) == 1);
    EXPECT(sycl::maxmag(unit * -3, T(2)) == -3 && sycl::minmag(unit * -3, T(2)) == 2);
    EXPECT(sycl::maxmag(-unit, unit) == 1 && sycl::minmag(unit, -unit) == -1);
    EXPECT(sycl::mad(unit * 3, T(4), T(5)) == 17);

    EXPECT(sycl::clamp(unit * 7, T(0), T(2)) == 2 && sycl::clamp(nan, T(1), T(2)) == 1);
    EXPECT(sycl::mix(unit * 2, T(10), T(0.25)) == 4);
    EXPECT(sycl::step(unit, T(1)) == 1 && sycl::step(unit, T(0.5)) == 0);
    EXPECT(sycl::smoothstep(T(0), T(4), unit) == T(0.15625));
    EXPECT(sycl::sign(unit * -3) == -1 && sycl::sign(nan) == 0);
    EXPECT(sycl::signbit(sycl::sign(unit * T(-0.0))));

    EXPECT(sycl::isnormal(unit * limits::min()) && !sycl::isnormal(unit * limits::denorm_min()));
    EXPECT(sycl::isinf(-inf) && !sycl::isfinite(nan) && sycl::isfinite(unit));
    EXPECT(sycl::isnotequal(nan, nan) && !sycl::isequal(nan, nan));
    EXPECT(!sycl::islessgreater(nan, unit) && sycl::islessgreater(unit, inf));
    EXPECT(sycl::isunordered(unit, nan) && sycl::isordered(unit, inf));
    EXPECT(sycl::isless(unit, inf) && sycl::islessequal(unit, unit));
    EXPECT(sycl::isgreater(inf, unit) && !sycl::isgreaterequal(nan, unit));
    EXPECT(sycl::bitselect(unit * 3, T(-1), T(-0.0)) == -3);
  });
}

// Every triple of a type's edge values, against 128-bit arithmetic.
template <class T> void check_integer_functions() {
  __extension__ using wide = __int128;
  __extension__ using unsigned_wide = unsigned __int128;
  using limits = std::numeric_limits<T>;
  constexpr int width = 8 * sizeof(T);
  const T edges[] = {0, 1, 6, T(-1), T(-7), limits::min(), limits::max(), T(0x5a3c96e1f00d1234)};
  constexpr std::size_t count = std::size(edges);

  struct row {
    T a, b, c;
    T abs_diff, add_sat, sub_sat, hadd, rhadd, mul_hi, mad_hi, mad_sat, rotate, clz, ctz, popcount;
  };
  check::shared_array<row> rows(count * count * count);
  row *next = rows.data();
  for (T a : edges)
    for (T b : edges)
      for (T c : edges) next->a = a, next->b = b, next++->c = c;

  check::queue()
      .parallel_for(count * count * count,
                    [data = rows.data()](sycl::id<1> i) {
                      using namespace sycl;
                      const T a = data[i].a, b = data[i].b, c = data[i].c;
                      data[i] = {a,
                                 b,
                                 c,
                                 abs_diff(a, b),
                                 add_sat(a, b),
                                 sub_sat(a, b),
                                 hadd(a, b),
                                 rhadd(a, b),
                                 mul_hi(a, b),
                                 mad_hi(a, b, c),
                                 mad_sat(a, b, c),
                                 rotate(a, b),
                                 clz(a),
                                 ctz(a),
                                 popcount(a)};
                    })
      .wait_and_throw();

  const auto saturated = [](wide x) {
    return T(std::clamp<wide>(x, limits::min(), limits::max()));
  };
  for (const row &r : rows) {
    const wide a = r.a, b = r.b, c = r.c;
    CHECK_EQ(r.abs_diff, T(a < b ? b - a : a - b));
    CHECK_EQ(r.add_sat, saturated(a + b));
    CHECK_EQ(r.sub_sat, saturated(a - b));
    CHECK_EQ(r.hadd, T((a + b) >> 1));
    CHECK_EQ(r.rhadd, T((a + b + 1) >> 1));
    const T high = T(unsigned_wide(a) * unsigned_wide(b) >> width);
    CHECK_EQ(r.mul_hi, high);
    CHECK_EQ(r.mad_hi, T(high + c));
    wide product = 0;
    CHECK_EQ(r.mad_sat,
             __builtin_mul_overflow(a, b, &product) ? limits::max() : saturated(product + c));

    int ones = 0, leading = width, trailing = width;
    unsigned_wide rotated = 0;
    for (int bit = 0; bit < width; ++bit) {
      if (!(a >> bit & 1)) continue;
      ++ones;
      leading = width - 1 - bit;
      trailing = std::min(trailing, bit);
      rotated |= unsigned_wide{1} << ((bit + b) & (width - 1));
    }
    CHECK_EQ(r.rotate, T(rotated));
    CHECK_EQ(r.clz, T(leading));
    CHECK_EQ(r.ctz, T(trailing));
    CHECK_EQ(r.popcount, T(ones));
  }
}

} // namespace

TEST_CASE("exact functions of float give the specified values") { check_second_results<float>(); }
TEST_CASE("exact functions of double give the specified values") { check_second_results<double>(); }
TEST_CASE("exact functions of half give the specified values") { check_second_results<half>(); }

TEST_CASE("integer functions are right at the edges of every type") {
  check_integer_functions<signed char>();
  check_integer_functions<unsigned char>();
  check_integer_functions<short>();
  check_integer_functions<unsigned short>();
  check_integer_functions<int>();
  check_integer_functions<unsigned>();
  check_integer_functions<long long>();
  check_integer_functions<unsigned long>();
}

TEST_CASE("functions apply to each element of a vec, a swizzle or an marray") {
  check::on_host_and_device([](int &failed, int one) {
    const sycl::float4 v = sycl::float4(1, 4, 9, -16) * one;
    const sycl::marray<double, 3> m = sycl::marray(1.0, 4.0, -9.5) * one;
    EXPECT(holds(sycl::sqrt(sycl::fabs(v)), 1, 2, 3, 4));
    EXPECT(holds(sycl::fmax(v.swizzle<3, 2>(), v.lo()), 1, 9));
    EXPECT(holds(sycl::fmin(m, 2.0), 1, 2, -9.5));
    EXPECT(holds(sycl::clamp(v, 0.0f, 5.0f), 1, 4, 5, 0));
    EXPECT(holds(sycl::step(4.0f, v), 0, 1, 1, 0));
    EXPECT(holds(sycl::smoothstep(0, 8.0f, v.swizzle<1, 2, 3>()), 0.5, 1, 0));
    EXPECT(holds(sycl::mix(v, -v, 0.25f), 0.5, 2, 4.5, -8));
    EXPECT(holds(sycl::ldexp(v, 1), 2, 8, 18, -32));
    EXPECT(holds(sycl::ldexp(m, sycl::mint3(0, -1, 1)), 1, 2, -19));
    EXPECT(holds(sycl::ilogb(v), 0, 2, 3, 4));
    EXPECT(holds(sycl::native::divide(v, sycl::float4(2)), 0.5, 2, 4.5, -8));

    sycl::int2 exponents;
    EXPECT(holds(sycl::frexp(v.hi(), &exponents), 0.5625, -0.5) && holds(exponents, 4, 5));
    sycl::mdouble3 wholes;
    EXPECT(holds(sycl::modf(m, &wholes), 0, 0, -0.5) && holds(wholes, 1, 4, -9));

    const sycl::int4 n = sycl::int4(-3, 0, 5, 1 << 22) * one;
    EXPECT(holds(sycl::abs(n), 3, 0, 5, 1 << 22));
    EXPECT(holds(sycl::max(n, 1), 1, 1, 5, 1 << 22));
    EXPECT(holds(sycl::mad24(n, sycl::int4(2), n), -9, 0, 15, 3 << 22));
    EXPECT(sycl::mul24(-3 * one, 7) == -21);
    EXPECT(holds(sycl::upsample(sycl::char2(-one, 2), sycl::uchar2(255, 1)), -1, 513));
    EXPECT(sycl::upsample(std::uint32_t(one), std::uint32_t{2}) == 0x100000002u);

    const auto negative = sycl::signbit(v);
    SAME_TYPE(negative, const sycl::int4);
    SAME_TYPE(sycl::isnan(sycl::half2()), sycl::short2);
    SAME_TYPE(sycl::isless(m, m), sycl::mbool3);
    EXPECT(holds(negative, 0, 0, 0, -1) && sycl::any(negative) == 1 && sycl::all(negative) == 0);
    EXPECT(sycl::all(m != 0) && !sycl::any(m > 4) && !sycl::any(sycl::int2(one)));
    EXPECT(holds(sycl::select(v, -v, sycl::uint4(0, 1, 1u << 31, ~0u)), 1, 4, -9, 16));
    EXPECT(holds(sycl::select(m, -m, m < 0), 1, 4, 9.5));
    EXPECT(sycl::select(2, 3, one == 1) == 3);
    EXPECT(sycl::all(sycl::isnan(sycl::nan(sycl::ulong2(one)))) && sycl::isnan(sycl::nan(7u)));
  });
}

TEST_CASE("smoothstep of half rounds as the specification's formula does") {
  for (half x = 0; x < 37; ++x) {
    const half t = x / 37;
    CHECK_EQ(sycl::smoothstep(half(0), half(37), x), t * t * (3 - 2 * t));
  }
}

TEST_CASE("fma of half rounds once") {
  check::on_host_and_device([](int &failed, int one) {
    // Each product is halfway between two values, and the addend is too small for a `float` sum.
    const half tiny = std::numeric_limits<half>::denorm_min(), three = 3 * one;
    EXPECT(sycl::fma(three, half(683), tiny) == 2050 && sycl::fma(three, half(685), -tiny) == 2054);
    EXPECT(sycl::fma(-three, half(683), tiny) == -2048 &&
           sycl::fma(three, half(685), half(0)) == 2056);
  });
}

TEST_CASE("an object stands for the number that it converts to") {
  const half four = 4;
  const std::uint16_t code = 0;
  static_assert(std::is_same_v<decltype(sycl::sqrt(std::cref(four))), half>);
  static_assert(std::is_same_v<decltype(sycl::nan(std::cref(code))), half>);
  static_assert(
      std::is_same_v<decltype(sycl::nan(sycl::vec<std::uint16_t, 1>())), sycl::vec<half, 1>>);
  CHECK_EQ(sycl::fmax(std::cref(four), half(3)), 4);
}

TEST_CASE("geometric functions neither overflow nor underflow needlessly") {
  check::on_host_and_device([](int &failed, int one) {
    const sycl::float3 p = sycl::float3(2, 3, 6) * one;
    EXPECT(sycl::dot(p, p.swizzle<2, 1, 0>()) == 33);
    EXPECT(holds(sycl::cross(p, sycl::float3(1, 0, 2)), 6, 2, -3));
    EXPECT(
        holds(sycl::cross(sycl::mdouble4(one, 0, 0, 9), sycl::mdouble4(0, 1, 0, 9)), 0, 0, 1, 0));
    EXPECT(sycl::length(p) == 7 && sycl::distance(p, -p) == 14 && sycl::length(-p.x()) == 2);
    EXPECT(near(sycl::fast_length(p), 7) && near(sycl::fast_distance(p, -p), 14));
    EXPECT(sycl::length(p * 0x1p120f) == 7 * 0x1p120f);
    EXPECT(sycl::length(p * 0x1p-140f) == 7 * 0x1p-140f);
    EXPECT(sycl::length(sycl::half2(3000, 4000) * one) == 5000);
    for (float scale : {1.0f, 0x1p120f, 0x1p-140f})
      EXPECT(near(sycl::normalize(p * scale).y(), 3.0 / 7));
    EXPECT(near(sycl::fast_normalize(p).z(), 6.0 / 7));
    EXPECT(holds(sycl::normalize(p * 0), 0, 0, 0));
    const sycl::float2 direction = sycl::normalize(sycl::float2(-HUGE_VALF, one));
    EXPECT(near(direction.x(), -1) && direction.y() == 0);
  });
}

int main() { return check::run_cases(); }
