// sycl::unsampled_image_accessor.
#pragma once

#include <sycl/detail/image_accessor_base.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions, access_mode AccessMode,
          image_target AccessTarget = image_target::device>
class unsampled_image_accessor
    : public detail::image_accessor<unsampled_image, DataT, Dimensions, AccessMode,
                                    detail::target_of(AccessTarget)> {
public:
  using unsampled_image_accessor::image_accessor::image_accessor;
};

template <class T, int Dims, access_mode Mode, image_target Target>
struct detail::owner_of<unsampled_image_accessor<T, Dims, Mode, Target>>
    : detail::owner_is<detail::property_owner::accessor> {};

} // namespace _V1
} // namespace sycl

template <class T, int Dims, sycl::access_mode Mode, sycl::image_target Target>
struct std::hash<sycl::unsampled_image_accessor<T, Dims, Mode, Target>>
    : sycl::detail::hash_image_accessor {};
