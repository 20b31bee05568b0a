// sycl::unsampled_image, sycl::sampled_image and their properties. An image is a buffer of bytes.
#pragma once

#include <sycl/handler.hpp>
#include <sycl/image_accessor.hpp>

namespace sycl {

using image_allocator = buffer_allocator<std::byte>;

namespace property::image {
#define FALX_LIKE_A_BUFFERS(name)                                                                  \
  struct name : buffer::name {                                                                     \
    using buffer::name::name;                                                                      \
    static constexpr detail::property_owner owner = detail::property_owner::image;                 \
  }
FALX_LIKE_A_BUFFERS(use_host_ptr);
FALX_LIKE_A_BUFFERS(use_mutex);
FALX_LIKE_A_BUFFERS(context_bound);
#undef FALX_LIKE_A_BUFFERS
} // namespace property::image

namespace detail {

template <int D, class A>
struct owner_of<unsampled_image<D, A>> : owner_is<property_owner::image> {};
template <int D, class A> struct owner_of<sampled_image<D, A>> : owner_is<property_owner::image> {};

template <int Dims, class AllocatorT> class image_base {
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

protected:
  template <template <int, class> class, class, int, access_mode, target>
  friend class image_accessor;
  friend struct hash_image;

  // `data` is what a buffer takes before its range, if anything. A null `pitch` leaves no gaps.
  template <class... Data>
  image_base(const range<Dims> &extent, const pitch_type *pitch, const AllocatorT &allocator,
             const property_list &properties, image_format format, image_sampler sampler,
             const Data &...data)
      : layout_(lay_out(format, extent, pitch, sampler)),
        bytes_(data..., range<1>(byte_size()), allocator, properties) {}

  template <class Void> static auto as_bytes(const std::shared_ptr<Void> &data) {
    return std::shared_ptr<std::byte>(
        data, static_cast<std::byte *>(const_cast<void *>(static_cast<const void *>(data.get()))));
  }

  image_layout<Dims> layout_;
  buffer<std::byte, 1, AllocatorT> bytes_;

private:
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

struct hash_image {
  template <int Dims, class A>
  std::size_t operator()(const image_base<Dims, A> &image) const noexcept {
    return std::hash<decltype(image.bytes_)>()(image.bytes_);
  }
};

} // namespace detail

// One way to give an image its data, with and without a pitch and an allocator. `leading` are the
// parameters before the range, and `passed` the last arguments of the base's constructor.
#define FALX_UNPACK(...) __VA_ARGS__
#define FALX_CONSTRUCTOR(name, leading, passed, pitch, allocator, ...)                             \
  name(FALX_UNPACK leading, __VA_ARGS__, const property_list &properties = {})                     \
      : name::image_base(extent, pitch, allocator, properties, FALX_UNPACK passed) {}
#define FALX_CONSTRUCTORS(...)                                                                     \
  FALX_CONSTRUCTOR(__VA_ARGS__, nullptr, AllocatorT(), const range<Dimensions> &extent)            \
  FALX_CONSTRUCTOR(__VA_ARGS__, nullptr, allocator, const range<Dimensions> &extent,               \
                   AllocatorT allocator)                                                           \
  template <int D = Dimensions, std::enable_if_t<(D > 1), int> = 0>                                \
  FALX_CONSTRUCTOR(__VA_ARGS__, &pitch, AllocatorT(), const range<Dimensions> &extent,             \
                   const range<D - 1> &pitch)                                                      \
  template <int D = Dimensions, std::enable_if_t<(D > 1), int> = 0>                                \
  FALX_CONSTRUCTOR(__VA_ARGS__, &pitch, allocator, const range<Dimensions> &extent,                \
                   const range<D - 1> &pitch, AllocatorT allocator)

template <int Dimensions = 1, class AllocatorT = image_allocator>
class unsampled_image : public detail::image_base<Dimensions, AllocatorT> {
public:
  FALX_CONSTRUCTORS(unsampled_image, (image_format format), (format, {}))
  FALX_CONSTRUCTORS(unsampled_image, (void *data, image_format format),
                    (format, {}, static_cast<std::byte *>(data)))
  FALX_CONSTRUCTORS(unsampled_image, (std::shared_ptr<void> & data, image_format format),
                    (format, {}, unsampled_image::as_bytes(data)))

  template <class DataT, access_mode Mode = detail::default_mode<DataT>,
            image_target Target = image_target::device>
  unsampled_image_accessor<DataT, Dimensions, Mode, Target>
  get_access(handler &group, const property_list &properties = {}) {
    return {*this, group, properties};
  }
  template <class DataT, access_mode Mode = detail::default_mode<DataT>>
  host_unsampled_image_accessor<DataT, Dimensions, Mode>
  get_host_access(const property_list &properties = {}) {
    return {*this, properties};
  }

  // A pointer of any type gets the image's bytes as they are. Another iterator gets each byte.
  template <class Destination = std::nullptr_t>
  void set_final_data(Destination destination = nullptr) {
    if constexpr (std::is_pointer_v<Destination>)
      this->bytes_.set_final_data(static_cast<void *>(destination));
    else if constexpr (detail::is_weak_ptr<Destination>)
      this->bytes_.set_final_data(std::weak_ptr<void>(destination));
    else
      this->bytes_.set_final_data(destination);
  }
  void set_write_back(bool flag = true) { this->bytes_.set_write_back(flag); }
};

template <int Dimensions = 1, class AllocatorT = image_allocator>
class sampled_image : public detail::image_base<Dimensions, AllocatorT> {
public:
  FALX_CONSTRUCTORS(sampled_image, (const void *data, image_format format, image_sampler sampler),
                    (format, sampler, static_cast<const std::byte *>(data)))
  FALX_CONSTRUCTORS(sampled_image,
                    (std::shared_ptr<const void> & data, image_format format,
                     image_sampler sampler),
                    (format, sampler, sampled_image::as_bytes(data)))

  template <class DataT, image_target Target = image_target::device>
  sampled_image_accessor<DataT, Dimensions, Target>
  get_access(handler &group, const property_list &properties = {}) {
    return {*this, group, properties};
  }
  template <class DataT>
  host_sampled_image_accessor<DataT, Dimensions>
  get_host_access(const property_list &properties = {}) {
    return {*this, properties};
  }
};

#undef FALX_CONSTRUCTORS
#undef FALX_CONSTRUCTOR
#undef FALX_UNPACK

} // namespace sycl

template <int Dims, class A>
struct std::hash<sycl::unsampled_image<Dims, A>> : sycl::detail::hash_image {};
template <int Dims, class A>
struct std::hash<sycl::sampled_image<Dims, A>> : sycl::detail::hash_image {};
