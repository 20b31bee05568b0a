// sycl::sampled_image_accessor.
#pragma once

#include <sycl/detail/image_accessor_base.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions, image_target AccessTarget = image_target::device>
class sampled_image_accessor
    : public detail::image_accessor<sampled_image, DataT, Dimensions, access_mode::read,
                                    detail::target_of(AccessTarget)> {
public:
  using sampled_image_accessor::image_accessor::image_accessor;
};

} // namespace _V1
} // namespace sycl

template <class T, int Dims, sycl::image_target Target>
struct std::hash<sycl::sampled_image_accessor<T, Dims, Target>>
    : sycl::detail::hash_image_accessor {};
