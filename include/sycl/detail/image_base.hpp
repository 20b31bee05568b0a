// What the two classes of images share. An image is a buffer of bytes.
#pragma once

#include <sycl/detail/image_accessor_base.hpp>
#include <sycl/handler.hpp>

namespace sycl {
inline namespace _V1 {

using image_allocator = buffer_allocator<std::byte>;

namespace detail {

template <int D, class A>
struct owner_of<unsampled_image<D, A>> : owner_is<property_owner::image> {};
template <int D, class A> struct owner_of<sampled_image<D, A>> : owner_is<property_owner::image> {};

namespace bases {

template <int Dims, class AllocatorT> class image_base : any_image {
  static_assert(Dims >= 1 && Dims <= 3, "an image has 1, 2 or 3 dimensions");

protected:
  using pitch_type = range<at_least_one(Dims - 1)>;

public:
  range<Dims> get_range() const { return layout_.extent; }
  template <int D = Dims, std::enable_if_t<(D > 1), int> = 0> pitch_type get_pitch() const {
    pitch_type pitch;
    for (int d = 1; d < Dims; ++d) pitch[d - 1] = layout_.steps[d];
    return pitch;
  }
  std::size_t size() const noexcept { return layout_.extent.size(); }
  std::size_t byte_size() const noexcept {
    return saturating_product(layout_.steps[Dims - 1], layout_.extent[Dims - 1]);
  }
  AllocatorT get_allocator() const { return bytes_.get_allocator(); }

  FALX_PROPERTY_QUERIES(bytes_);

  friend bool operator==(const image_base &lhs, const image_base &rhs) noexcept {
    return lhs.bytes_ == rhs.bytes_;
  }
  friend bool operator!=(const image_base &lhs, const image_base &rhs) noexcept {
    return !(lhs == rhs);
  }
  friend const auto &bytes_of(const image_base &image) noexcept { return image.bytes_; }

protected:
  template <template <int, class> class, class, int, access_mode, target>
  friend class image_accessor;

  // `data` is what a buffer takes before its range, if anything. A null `pitch` leaves no gaps.
  template <class... Data>
  image_base(const range<Dims> &extent, const pitch_type *pitch, const AllocatorT &allocator,
             const property_list &properties, image_format format, image_sampler sampler,
             const Data &...data)
      : layout_(lay_out(format, extent, pitch, sampler)),
        bytes_(data..., range<1>(byte_size()), allocator, properties) {
    falx_image_layout layout{static_cast<std::uint32_t>(format), Dims, {1, 1, 1}, {}};
    for (int d = 0; d < Dims; ++d) {
      layout.range[d] = extent[d];
      layout.steps[d] = layout_.steps[d];
    }
    check(falx_buffer_set_image(handles::of(bytes_), &layout));
  }

  // An image that the runtime has made.
  image_base(const buffer_handle &made, const falx_image_layout &layout, image_sampler sampler)
      : layout_(from_runtime(layout, sampler)),
        bytes_(handles::wrap<decltype(bytes_)>(made, byte_size())) {}

  template <class Void> static auto as_bytes(const std::shared_ptr<Void> &data) {
    return std::shared_ptr<std::byte>(
        data, static_cast<std::byte *>(const_cast<void *>(static_cast<const void *>(data.get()))));
  }

  image_layout<Dims> layout_;
  buffer<std::byte, 1, AllocatorT> bytes_;

private:
  static image_layout<Dims> from_runtime(const falx_image_layout &given, image_sampler sampler) {
    image_layout<Dims> layout{channel_format::of(image_format(given.format)), {}, {}, sampler};
    for (int d = 0; d < Dims; ++d) {
      layout.extent[d] = given.range[d];
      layout.steps[d] = given.steps[d];
    }
    return layout;
  }

  static image_layout<Dims> lay_out(image_format format, const range<Dims> &extent,
                                    const pitch_type *pitch, image_sampler sampler) {
    image_layout<Dims> layout{channel_format::of(format), extent, {}, sampler};
    layout.steps[0] = 4 * static_cast<std::size_t>(layout.channel.bytes);
    for (int d = 1; d < Dims; ++d) {
      const std::size_t dense = saturating_product(layout.steps[d - 1], extent[d - 1]);
      layout.steps[d] = pitch ? (*pitch)[d - 1] : dense;
      if (layout.steps[d] < dense)
        fail(errc::invalid, "an image's pitch is in bytes, and must span a whole row or slice");
    }
    return layout;
  }
};

} // namespace bases
using bases::image_base;

struct hash_image {
  template <int Dims, class A>
  std::size_t operator()(const image_base<Dims, A> &image) const noexcept {
    return falx_buffer_identity(handles::of(bytes_of(image)));
  }
};

} // namespace detail
} // namespace _V1
} // namespace sycl

// One way to give an image its data, with and without a pitch and an allocator. `leading` are the
// parameters before the range, and `passed` the last arguments of the base's constructor.
#define FALX_UNPACK(...) __VA_ARGS__
#define FALX_IMAGE_CONSTRUCTOR(name, leading, passed, pitch, allocator, ...)                       \
  name(FALX_UNPACK leading, __VA_ARGS__, const property_list &properties = {})                     \
      : name::image_base(extent, pitch, allocator, properties, FALX_UNPACK passed) {}
#define FALX_IMAGE_CONSTRUCTORS(...)                                                               \
  FALX_IMAGE_CONSTRUCTOR(__VA_ARGS__, nullptr, AllocatorT(), const range<Dimensions> &extent)      \
  FALX_IMAGE_CONSTRUCTOR(__VA_ARGS__, nullptr, allocator, const range<Dimensions> &extent,         \
                         AllocatorT allocator)                                                     \
  template <int D = Dimensions, std::enable_if_t<(D > 1), int> = 0>                                \
  FALX_IMAGE_CONSTRUCTOR(__VA_ARGS__, &pitch, AllocatorT(), const range<Dimensions> &extent,       \
                         const range<D - 1> &pitch)                                                \
  template <int D = Dimensions, std::enable_if_t<(D > 1), int> = 0>                                \
  FALX_IMAGE_CONSTRUCTOR(__VA_ARGS__, &pitch, allocator, const range<Dimensions> &extent,          \
                         const range<D - 1> &pitch, AllocatorT allocator)
