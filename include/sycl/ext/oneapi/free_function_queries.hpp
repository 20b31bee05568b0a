// sycl_ext_oneapi_free_function_queries: where a work-item is, from any function that it calls.
#pragma once

#include <sycl/detail/work_item.hpp>

#define SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {
namespace this_work_item {

template <int Dimensions> nd_item<Dimensions> get_nd_item() {
  return sycl::detail::queried_nd_item<Dimensions>();
}
template <int Dimensions> group<Dimensions> get_work_group() {
  return sycl::detail::queried_group<Dimensions>();
}
// A template, so that a program that does not call it does not instantiate `nd_item`.
template <int Any = 1> sub_group get_sub_group() { return get_nd_item<Any>().get_sub_group(); }

} // namespace this_work_item

// The extension's earlier form.
namespace experimental {

template <int Dimensions> item<Dimensions> this_item() {
  return sycl::detail::queried_item<Dimensions>();
}
template <int Dimensions> id<Dimensions> this_id() { return this_item<Dimensions>().get_id(); }
template <int Dimensions> nd_item<Dimensions> this_nd_item() {
  return this_work_item::get_nd_item<Dimensions>();
}
template <int Dimensions> group<Dimensions> this_group() {
  return this_work_item::get_work_group<Dimensions>();
}
template <int Any = 1> sub_group this_sub_group() { return this_work_item::get_sub_group<Any>(); }

} // namespace experimental
} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
