// sycl::sampled_image.
#pragma once

#include <sycl/detail/image_base.hpp>
#include <sycl/host_sampled_image_accessor.hpp>
#include <sycl/sampled_image_accessor.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions = 1, class AllocatorT = image_allocator>
class sampled_image : public detail::image_base<Dimensions, AllocatorT> {
public:
  FALX_IMAGE_CONSTRUCTORS(sampled_image,
                          (const void *data, image_format format, image_sampler sampler),
                          (format, sampler, static_cast<const std::byte *>(data)))
  FALX_IMAGE_CONSTRUCTORS(sampled_image,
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

private:
  friend detail::handles;
  sampled_image(detail::handles, const detail::buffer_handle &made, const falx_image_layout &layout,
                image_sampler sampler)
      : sampled_image::image_base(made, layout, sampler) {}
};

} // namespace _V1
} // namespace sycl

template <int Dims, class A>
struct std::hash<sycl::sampled_image<Dims, A>> : sycl::detail::hash_image {};
