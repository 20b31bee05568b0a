// What the four accessors of images share.
#pragma once

#include <sycl/backend_traits.hpp>
#include <sycl/buffer.hpp>
#include <sycl/detail/image_pixels.hpp>

namespace sycl {
inline namespace _V1 {

enum class image_target { device, host_task };

template <int Dimensions, class AllocatorT> class unsampled_image;
template <int Dimensions, class AllocatorT> class sampled_image;

namespace detail {

constexpr target target_of(image_target where) {
  return where == image_target::device ? target::device : target::host_task;
}

namespace bases {

// `Image` is `unsampled_image` or `sampled_image`.
template <template <int, class> class Image, class DataT, int Dims, access_mode Mode, target Target>
class image_accessor : any_image_accessor {
  using color = std::remove_const_t<DataT>;
  static_assert(elements<color>::count == 4, "a pixel is an int4, a uint4, a float4 or a half4");

public:
  using value_type = value_in_mode<DataT, Mode>;
  using reference = value_type &;
  using const_reference = const DataT &;

  template <class Allocator, target Own = Target,
            std::enable_if_t<Own == target::host_buffer, int> = 0>
  image_accessor(Image<Dims, Allocator> &source, const property_list &properties = {})
      : handle_(source.bytes_, properties), layout_(source.layout_) {}
  template <class Allocator, target Own = Target,
            std::enable_if_t<Own != target::host_buffer, int> = 0>
  image_accessor(Image<Dims, Allocator> &source, handler &group,
                 const property_list &properties = {})
      : handle_(source.bytes_, group, properties), layout_(source.layout_) {}

  template <
      class T,
      std::enable_if_t<Mode == access_mode::read && std::is_same_v<const T, const DataT>, int> = 0>
  image_accessor(const image_accessor<Image, T, Dims, Mode, Target> &other)
      : handle_(other.handle_), layout_(other.layout_) {}

  std::size_t size() const noexcept { return layout_.extent.size(); }

  // Integer coordinates name a pixel, and real ones go through the image's sampler.
  template <class CoordT>
  DataT read(const CoordT &at) const noexcept
      FALX_ONLY_IF("a write-only accessor cannot read", Mode != access_mode::write) {
    if constexpr (std::is_integral_v<element_t<CoordT>>)
      return layout_.template read<color>(&handle_[0], at);
    else
      return layout_.template sample<color>(&handle_[0], at);
  }
  template <class CoordT>
  void write(const CoordT &at, const DataT &value) const
      FALX_ONLY_IF("a read-only accessor cannot write", Mode != access_mode::read) {
    layout_.write(&handle_[0], at, value);
  }

  FALX_PROPERTY_QUERIES(handle_);
  FALX_COMPARE_BY_HANDLE(image_accessor);

  friend const falx_accessor *handle_of(const image_accessor &accessor) noexcept {
    return handle_of(accessor.handle_);
  }

private:
  template <template <int, class> class, class, int, access_mode, target>
  friend class image_accessor;

  accessor<std::byte, 1, Mode, Target> handle_;
  image_layout<Dims> layout_;
};

} // namespace bases
using bases::image_accessor;

struct hash_image_accessor {
  template <class Accessor> std::size_t operator()(const Accessor &accessor) const noexcept {
    return hash_buffer_accessor()(handles::of(accessor));
  }
};

} // namespace detail

} // namespace _V1
} // namespace sycl
