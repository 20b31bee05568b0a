// Builds the argument that a kernel is called with.
#pragma once

#include <sycl/nd_item.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// Notes an `id` or a `range` by axis, in the slots from `First`.
template <builtin::slot First, class Index> void note(const Index &index) noexcept {
  constexpr int last = Index::dimensions - 1;
  builtin::__falx_note(First, index[last]);
  if constexpr (last > 0) builtin::__falx_note(builtin::slot(int(First) + 1), index[last - 1]);
  if constexpr (last > 1) builtin::__falx_note(builtin::slot(int(First) + 2), index[0]);
}

template <builtin::slot First, class Index> Index recall(Index index) noexcept {
  constexpr int last = Index::dimensions - 1;
  index[last] = builtin::__falx_recall(First, index[last]);
  if constexpr (last > 0)
    index[last - 1] = builtin::__falx_recall(builtin::slot(int(First) + 1), index[last - 1]);
  if constexpr (last > 1)
    index[0] = builtin::__falx_recall(builtin::slot(int(First) + 2), index[0]);
  return index;
}

// A constant, once the kernel is whole.
template <builtin::slot Slot> bool is_noted() noexcept {
  return builtin::__falx_recall(Slot, 0) == builtin::__falx_recall(Slot, 1);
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

// What the free-function queries answer: the same as the kernel function's argument. A kernel over
// a range has groups of one, however it is launched.
template <int D> item<D> queried_item() noexcept {
  const item<D> launched = current_item(recall<builtin::slot::offset>(id<D>()));
  return make_item(recall<builtin::slot::index>(launched.get_id()),
                   recall<builtin::slot::extent>(launched.get_range()),
                   recall<builtin::slot::offset>(id<D>()));
}

template <int D> group<D> queried_group() noexcept {
  if (!is_noted<builtin::slot::index>()) return current_group<D>();
  const item<D> dealt = queried_item<D>();
  return work_item_access::make<group<D>>(dealt.get_id(), dealt.get_range(), id<D>(),
                                          range<D>() + 1);
}

template <int D> nd_item<D> queried_nd_item() noexcept {
  return work_item_access::make<nd_item<D>>(queried_item<D>(), queried_group<D>());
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
