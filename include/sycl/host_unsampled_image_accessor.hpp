// sycl::host_unsampled_image_accessor.
#pragma once

#include <sycl/detail/image_accessor_base.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>>
class host_unsampled_image_accessor
    : public detail::image_accessor<unsampled_image, DataT, Dimensions, AccessMode,
                                    target::host_buffer> {
public:
  using host_unsampled_image_accessor::image_accessor::image_accessor;
};

template <class T, int Dims, access_mode Mode>
struct detail::owner_of<host_unsampled_image_accessor<T, Dims, Mode>>
    : detail::owner_is<detail::property_owner::accessor> {};

} // namespace _V1
} // namespace sycl

template <class T, int Dims, sycl::access_mode Mode>
struct std::hash<sycl::host_unsampled_image_accessor<T, Dims, Mode>>
    : sycl::detail::hash_image_accessor {};
