// Images, their accessors and their samplers.
#include "kernel_check.hpp"

using namespace sycl;
using check::holds;

TEST_CASE("a kernel's pixels reach the host's rows, saturated and in the format's order") {
  std::uint8_t rows[2][12] = {};
  {
    unsampled_image<2> picture(rows, image_format::b8g8r8a8_unorm, {2, 2}, range(12));
    CHECK(picture.byte_size() == 24 && picture.size() == 4 && picture.get_pitch() == range(12));
    check::queue().submit([&](handler &h) {
      const auto out = picture.get_access<float4, access_mode::write>(h);
      h.parallel_for(range(2, 2), [=](id<2> i) {
        out.write(int2(i[0], i[1]), float4(i[0], 0.2f * i[1], -1, 7));
      });
    });
    const host_unsampled_image_accessor<const float4, 2> in =
        picture.get_host_access<float4, access_mode::read>();
    CHECK(holds(in.read(int2(1, 0)), 1, 0, 0, 1));
  }
  CHECK(rows[1][4] == 0 && rows[1][5] == 51 && rows[1][6] == 255 && rows[1][7] == 255);
  CHECK(rows[0][8] == 0 && rows[1][2] == 0);
  CHECK_THROWS(errc::invalid, unsampled_image<2>(image_format::r8g8b8a8_uint, {2, 2}, range(7)));
}

TEST_CASE("integer channels keep their sign and saturate") {
  std::int16_t last[4] = {};
  {
    unsampled_image<1> line(image_format::r16g16b16a16_sint, 1, property::image::use_host_ptr());
    CHECK(line.has_property<property::image::use_host_ptr>());
    line.set_final_data(last);
    const auto pixels = line.get_host_access<int4>();
    pixels.write(0, {-3, 40000, -40000, 9});
    CHECK(holds(pixels.read(0), -3, 32767, -32768, 9));
  }
  CHECK_EQ(last[0], -3);
}

TEST_CASE("final data goes through any output iterator, in that iterator's elements") {
  const auto paint = [](auto destination) {
    unsampled_image<1> line(image_format::r32b32g32a32_sint, 1);
    line.set_final_data(destination);
    line.get_host_access<int4>().write(0, {1, 2, 3, 4});
  };
  std::vector<int4> pixels(1);
  std::vector<int> channels;
  const auto shared = std::make_shared<int4>(0);
  paint(pixels.begin());
  paint(std::back_inserter(channels));
  paint(shared);
  paint(nullptr);
  CHECK(holds(pixels[0], 1, 2, 3, 4) && holds(*shared, 1, 2, 3, 4));
  CHECK(channels == std::vector{1, 2, 3, 4});
}

TEST_CASE("16-bit float channels round as half does") {
  unsampled_image<3> volume(image_format::r16b16g16a16_sfloat, {1, 1, 2});
  const auto pixels = volume.get_host_access<float4>();
  const int4 at(0, 0, 1, 0);
  for (float value = 1e-8f; value < 1e5f; value *= 1.013f) {
    pixels.write(at, {value, -value, 2049, 2051});
    CHECK(holds(pixels.read(at), float(half(value)), float(half(-value)), 2048, 2052));
  }
}

TEST_CASE("a sampler addresses and filters as OpenCL's does") {
  const float4 ramp[] = {float4(1), float4(2), float4(4), float4(8)};
  const auto sample = [&](addressing_mode addressing, filtering_mode filtering, float x) {
    const image_sampler sampler{addressing, coordinate_normalization_mode::normalized, filtering};
    sampled_image<2> picture(ramp, image_format::r32g32b32a32_sfloat, sampler, {4, 1});
    check::shared_array<float> seen(1);
    check::queue().submit([&](handler &h) {
      const auto in = picture.get_access<float4>(h);
      h.single_task([=, out = seen.data()] { *out = in.read(float2(x, 0.5f)).w(); });
    });
    check::queue().wait();
    CHECK_EQ(picture.get_host_access<float4>().read(float2(x, 0.5f)).w(), seen[0]);
    return seen[0];
  };
  constexpr auto nearest = filtering_mode::nearest, linear = filtering_mode::linear;
  CHECK_EQ(sample(addressing_mode::none, linear, 0.5f), 3);
  CHECK_EQ(sample(addressing_mode::repeat, linear, 1), 4.5f);
  CHECK_EQ(sample(addressing_mode::repeat, nearest, -0.3f), 4);
  CHECK_EQ(sample(addressing_mode::mirrored_repeat, nearest, -0.3f), 2);
  CHECK_EQ(sample(addressing_mode::clamp_to_edge, nearest, 1e30f), 8);
  CHECK_EQ(sample(addressing_mode::clamp, nearest, 1.1f), 0);
  CHECK_EQ(sample(addressing_mode::clamp, linear, 0), 0.5f);
}

[[maybe_unused]] const auto reads = [](auto &pixels) -> decltype(pixels.read(0)) { return {}; };
static_assert(std::is_invocable_v<decltype(reads), host_unsampled_image_accessor<int4> &>);
static_assert(
    !std::is_invocable_v<decltype(reads), unsampled_image_accessor<int4, 1, access_mode::write> &>);

// A program's own functions do not clash with those of `sycl::detail`.
template <class T> int to_number(T);
template <class... Ts> using numbers = std::tuple<decltype(to_number(std::declval<Ts>()))...>;
static_assert(
    std::is_same_v<numbers<buffer<int>, sampled_image<1>, sampled_image_accessor<int4, 1>>,
                   std::tuple<int, int, int>>);

static_assert(is_property_of_v<property::image::use_mutex, sampled_image<1>>);
static_assert(is_property_of_v<property::no_init, host_unsampled_image_accessor<int4>>);

int main() { return check::run_cases(); }
