// sycl::host_sampled_image_accessor.
#pragma once

#include <sycl/detail/image_accessor_base.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions>
class host_sampled_image_accessor
    : public detail::image_accessor<sampled_image, DataT, Dimensions, access_mode::read,
                                    target::host_buffer> {
public:
  using host_sampled_image_accessor::image_accessor::image_accessor;
};

} // namespace _V1
} // namespace sycl

template <class T, int Dims>
struct std::hash<sycl::host_sampled_image_accessor<T, Dims>> : sycl::detail::hash_image_accessor {};
