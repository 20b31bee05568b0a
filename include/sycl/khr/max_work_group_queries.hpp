// sycl_khr_max_work_group_queries.
#pragma once

#include <sycl/info.hpp>

namespace sycl {
inline namespace _V1 {
namespace khr::info::device {

template <int Dimensions = 3> struct max_work_group_range {
  using return_type = range<Dimensions>;
  using describes = sycl::device;
  static constexpr const char *key = "max_work_group_range";
};

struct max_work_group_range_size {
  using return_type = std::size_t;
  using describes = sycl::device;
  static constexpr const char *key = "max_work_group_range_size";
};

} // namespace khr::info::device
} // namespace _V1
} // namespace sycl
