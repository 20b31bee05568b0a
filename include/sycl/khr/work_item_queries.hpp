// sycl_khr_work_item_queries.
#pragma once

#include <sycl/detail/work_item.hpp>

namespace sycl {
inline namespace _V1 {
namespace khr {

template <int Dimensions> nd_item<Dimensions> this_nd_item() {
  return detail::queried_nd_item<Dimensions>();
}

template <int Dimensions> group<Dimensions> this_group() {
  return detail::queried_group<Dimensions>();
}

template <int Dimensions = 1> sycl::sub_group this_sub_group() {
  return this_nd_item<Dimensions>().get_sub_group();
}

} // namespace khr
} // namespace _V1
} // namespace sycl
