// Reads, writes and samples pixels, by OpenCL's rules. It is ordinary code on ordinary memory, so
// it serves the host and every device alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include <sycl/image_format.hpp>
#include <sycl/image_sampler.hpp>
#include <sycl/range.hpp>
#include <sycl/vec.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

enum class channel_kind { unorm, sint, uint, sfloat };

// Every format has four channels of one kind.
struct channel_format {
  channel_kind kind;
  int bytes;
  bool is_blue_first = false;

  static constexpr channel_format of(image_format format) {
    using k = channel_kind;
    constexpr channel_format all[] = {{k::unorm, 1},  {k::unorm, 2},      {k::sint, 1},
                                      {k::sint, 2},   {k::sint, 4},       {k::uint, 1},
                                      {k::uint, 2},   {k::uint, 4},       {k::sfloat, 2},
                                      {k::sfloat, 4}, {k::unorm, 1, true}};
    return all[static_cast<int>(format)];
  }

  std::uint32_t all_ones() const { return ~0u >> (32 - 8 * bytes); }

  // 16-bit floats are converted through `float` alone, so that a device need not have `half`.
  template <class T> T decode(std::uint32_t bits) const {
    const std::uint32_t sign = bits & ~(all_ones() >> 1);
    if (kind == channel_kind::uint) return static_cast<T>(bits);
    if (kind == channel_kind::sint)
      return static_cast<T>(static_cast<std::int32_t>(bits - 2 * sign));
    if (kind == channel_kind::unorm) return static_cast<T>(float(bits) / float(all_ones()));
    if (bytes == 4) return static_cast<T>(__builtin_bit_cast(float, bits));
    const std::uint32_t rest = bits - sign, bias = rest >= 0x7c00 ? 0x70000000 : 0x38000000;
    const float size =
        rest < 0x400 ? float(rest) * 0x1p-24f : __builtin_bit_cast(float, (rest << 13) + bias);
    return static_cast<T>(sign ? -size : size);
  }

  // Values outside the channel's range saturate.
  template <class T> std::uint32_t encode(T value) const {
    if constexpr (std::is_integral_v<T>) {
      const std::int64_t most = kind == channel_kind::sint ? all_ones() >> 1 : all_ones();
      const std::int64_t least = kind == channel_kind::sint ? ~most : 0;
      return static_cast<std::uint32_t>(value < least ? least : value > most ? most : value);
    } else {
      const float real = value, size = __builtin_fabsf(real);
      const auto rounded = [](float x) { return static_cast<std::uint32_t>(__builtin_rintf(x)); };
      if (kind == channel_kind::unorm)
        return real > 0 ? rounded((real < 1 ? real : 1) * float(all_ones())) : 0;
      const std::uint32_t bits = __builtin_bit_cast(std::uint32_t, real), sign = bits >> 31 << 15;
      if (bytes == 4) return bits;
      if (!(size < 0x1p16f)) return sign | (size != size ? 0x7e00 : 0x7c00);
      if (size < 0x1p-14f) return sign | rounded(size * 0x1p24f);
      return sign | ((bits & 0x7fffffff) - 0x38000000 + 0xfff + (bits >> 13 & 1)) >> 13;
    }
  }
};

// Where an image's pixels are. The first dimension varies fastest.
template <int Dims> struct image_layout {
  channel_format channel;
  range<Dims> extent;
  // In bytes, from one pixel to the next along each dimension.
  range<Dims> steps;
  image_sampler sampler;

  template <class Coordinates> std::size_t offset(const Coordinates &at, int index) const {
    const int stored = channel.is_blue_first && index < 3 ? 2 - index : index;
    std::size_t sum = static_cast<std::size_t>(stored * channel.bytes);
    for (int d = 0; d < Dims; ++d) sum += static_cast<std::size_t>(element_at(at, d)) * steps[d];
    return sum;
  }

  template <class Color, class Coordinates>
  Color read(const std::byte *pixels, const Coordinates &at) const {
    Color color{};
    for (int i = 0; i < 4; ++i) {
      std::uint32_t bits = 0;
      for (int b = 0; b < channel.bytes; ++b)
        bits |= static_cast<std::uint32_t>(pixels[offset(at, i) + b]) << 8 * b;
      color[i] = channel.decode<element_t<Color>>(bits);
    }
    return color;
  }

  template <class Color, class Coordinates>
  void write(std::byte *pixels, const Coordinates &at, const Color &color) const {
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t bits = channel.encode(color[i]);
      for (int b = 0; b < channel.bytes; ++b)
        pixels[offset(at, i) + b] = static_cast<std::byte>(bits >> 8 * b);
    }
  }

  template <class Color, class Coordinates>
  Color sample(const std::byte *pixels, const Coordinates &at) const {
    constexpr bool is_real = !std::is_integral_v<element_t<Color>>;
    const bool blends = is_real && sampler.filtering == filtering_mode::linear;
    vec<int, Dims> low;
    vec<float, Dims> excess;
    for (int d = 0; d < Dims; ++d) {
      const float place = in_pixels(element_at(at, d), d) - (blends ? 0.5f : 0);
      low[d] = static_cast<int>(__builtin_floorf(place));
      excess[d] = place - static_cast<float>(low[d]);
    }
    if (!blends) return fetch<Color>(pixels, low);

    with_element<Color, float> sum(0);
    for (int corner = 0; corner < 1 << Dims; ++corner) {
      vec<int, Dims> neighbour = low;
      float weight = 1;
      for (int d = 0; d < Dims; ++d) {
        neighbour[d] += corner >> d & 1;
        weight *= corner >> d & 1 ? excess[d] : 1 - excess[d];
      }
      sum += weight * fetch<decltype(sum)>(pixels, neighbour);
    }
    return sum.template convert<element_t<Color>>();
  }

private:
  // At most one pixel outside the image, whatever the coordinate is.
  float in_pixels(float coordinate, int d) const {
    const float size = static_cast<float>(extent[d]);
    if (sampler.addressing == addressing_mode::repeat) coordinate -= __builtin_floorf(coordinate);
    if (sampler.addressing == addressing_mode::mirrored_repeat)
      coordinate = __builtin_fabsf(coordinate - 2 * __builtin_rintf(coordinate / 2));
    if (sampler.coordinate == coordinate_normalization_mode::normalized) coordinate *= size;
    return coordinate > -1 ? (coordinate < size + 1 ? coordinate : size + 1) : -1;
  }

  template <class Color> Color fetch(const std::byte *pixels, vec<int, Dims> at) const {
    for (int d = 0; d < Dims; ++d) {
      const int last = static_cast<int>(extent[d]) - 1;
      if (at[d] >= 0 && at[d] <= last) continue;
      if (sampler.addressing == addressing_mode::clamp) return Color{};
      at[d] = (at[d] < 0) == (sampler.addressing == addressing_mode::repeat) ? last : 0;
    }
    return read<Color>(pixels, at);
  }
};

} // namespace detail
} // namespace _V1
} // namespace sycl
