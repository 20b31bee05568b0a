// sycl::unsampled_image.
#pragma once

#include <sycl/detail/image_base.hpp>
#include <sycl/host_unsampled_image_accessor.hpp>
#include <sycl/unsampled_image_accessor.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// What an output iterator takes. One that inserts has the elements of its container.
template <class Iterator, class = void> struct pixel_part {
  using type =
      std::conditional_t<std::is_void_v<value_of<Iterator>>, std::byte, value_of<Iterator>>;
};
template <class Iterator>
struct pixel_part<Iterator, std::void_t<typename Iterator::container_type,
                                        std::enable_if_t<std::is_void_v<value_of<Iterator>>>>> {
  using type = typename Iterator::container_type::value_type;
};

} // namespace detail

template <int Dimensions = 1, class AllocatorT = image_allocator>
class unsampled_image : public detail::image_base<Dimensions, AllocatorT> {
public:
  FALX_IMAGE_CONSTRUCTORS(unsampled_image, (image_format format), (format, {}))
  FALX_IMAGE_CONSTRUCTORS(unsampled_image, (void *data, image_format format),
                          (format, {}, static_cast<std::byte *>(data)))
  FALX_IMAGE_CONSTRUCTORS(unsampled_image, (std::shared_ptr<void> & data, image_format format),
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

  // The destination gets the image's bytes as they are, in elements of its own type.
  template <class Destination = std::nullptr_t>
  void set_final_data(Destination destination = nullptr) {
    if constexpr (std::is_pointer_v<Destination> || std::is_null_pointer_v<Destination>)
      this->bytes_.set_final_data(static_cast<void *>(destination));
    else if constexpr (std::is_convertible_v<Destination, std::weak_ptr<void>>)
      this->bytes_.set_final_data(std::weak_ptr<void>(destination));
    else
      falx_buffer_set_final_data(
          detail::handles::of(this->bytes_), detail::give_to_runtime(destination),
          detail::write_final_data<typename detail::pixel_part<Destination>::type, Destination>);
  }
  void set_write_back(bool flag = true) { this->bytes_.set_write_back(flag); }

private:
  friend detail::handles;
  unsampled_image(detail::handles, const detail::buffer_handle &made,
                  const falx_image_layout &layout, image_sampler sampler)
      : unsampled_image::image_base(made, layout, sampler) {}
};

} // namespace _V1
} // namespace sycl

template <int Dims, class A>
struct std::hash<sycl::unsampled_image<Dims, A>> : sycl::detail::hash_image {};
