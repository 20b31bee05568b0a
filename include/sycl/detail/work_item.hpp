// Builds the argument that a kernel is called with.
#pragma once

#include <sycl/nd_item.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <int D> void announce_offset(const id<D> &offset) noexcept {
  builtin::__falx_set_offset(offset[D - 1], D > 1 ? offset[D - 2] : 0, D > 2 ? offset[0] : 0);
}

struct work_item_access {
  template <class T, class... Args> static constexpr T make(const Args &...args) noexcept {
    return T(args...);
  }
};

// An `id` or a `range` from a built-in that answers by axis.
template <class Index, std::size_t Query(std::uint32_t) noexcept> Index from_axes() noexcept {
  if constexpr (Index::dimensions == 1)
    return Index(Query(0));
  else if constexpr (Index::dimensions == 2)
    return Index(Query(1), Query(0));
  else
    return Index(Query(2), Query(1), Query(0));
}

// `point` includes the offset.
template <int D, bool WithOffset = true>
constexpr item<D, WithOffset> make_item(const id<D> &point, const range<D> &extent,
                                        const id<D> &offset = {}) noexcept {
  return work_item_access::make<item<D, WithOffset>>(point, extent, offset);
}

template <int D, bool WithOffset = true> item<D, WithOffset> current_item() noexcept {
  return make_item<D, WithOffset>(from_axes<id<D>, builtin::__falx_global_id>(),
                                  from_axes<range<D>, builtin::__falx_global_size>());
}

template <int D> item<D> current_item(const id<D> &offset) noexcept {
  return make_item<D>(from_axes<id<D>, builtin::__falx_global_id>() + offset,
                      from_axes<range<D>, builtin::__falx_global_size>(), offset);
}

template <int D> group<D> current_group() noexcept {
  return work_item_access::make<group<D>>(from_axes<id<D>, builtin::__falx_group_id>(),
                                          from_axes<range<D>, builtin::__falx_group_count>(),
                                          from_axes<id<D>, builtin::__falx_local_id>(),
                                          from_axes<range<D>, builtin::__falx_local_size>());
}

template <int D> nd_item<D> current_nd_item(const id<D> &offset) noexcept {
  return work_item_access::make<nd_item<D>>(current_item<D>(offset), current_group<D>());
}

template <int D> nd_item<D> current_nd_item() noexcept {
  return current_nd_item(from_axes<id<D>, builtin::__falx_offset>());
}

// The group of a hierarchical kernel, which is launched with one work-item for each group.
template <int D> group<D> current_hierarchical_group(const range<D> &local_range) noexcept {
  return work_item_access::make<group<D>>(from_axes<id<D>, builtin::__falx_group_id>(),
                                          from_axes<range<D>, builtin::__falx_group_count>(),
                                          id<D>(), local_range);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
