// sycl_ext_oneapi_local_memory: local memory that a kernel declares for itself.
#pragma once

#include <sycl/detail/collectives.hpp>
#include <sycl/multi_ptr.hpp>

#include <new>

#define SYCL_EXT_ONEAPI_LOCAL_MEMORY 1

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T> void *group_local_storage() noexcept {
  static_assert(std::is_trivially_destructible_v<T>, "a group-local object is never destroyed");
  static_assert(alignof(T) <= 128, "local memory is aligned to at most 128 bytes");
  return builtin::__falx_group_local(sizeof(T), alignof(T));
}

} // namespace detail

namespace ext::oneapi {

template <class T, class Group> local_ptr<T> group_local_memory_for_overwrite(Group g) {
  static_assert(std::is_same_v<Group, group<Group::dimensions>>, "this needs a sycl::group");
  void *storage = sycl::detail::group_local_storage<T>();
  if constexpr (!std::is_trivially_default_constructible_v<T>) {
    if (g.leader()) ::new (storage) T;
    group_barrier(g);
  }
  return local_ptr<T>(static_cast<T *>(storage));
}

template <class T, class Group, class... Args>
local_ptr<T> group_local_memory(Group g, Args &&...args) {
  static_assert(std::is_same_v<Group, group<Group::dimensions>>, "this needs a sycl::group");
  void *storage = sycl::detail::group_local_storage<T>();
  using element = std::remove_all_extents_t<T>;
  if constexpr (sizeof...(Args) == 0) {
    // The work-items share the elements of an array.
    const std::size_t count = sizeof(T) / sizeof(element), step = sycl::detail::participants(g);
    for (std::size_t i = g.get_local_linear_id(); i < count; i += step)
      ::new (static_cast<char *>(storage) + i * sizeof(element)) element();
  } else if (g.leader()) {
    if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Args...>)
      ::new (storage) T{static_cast<Args &&>(args)...};
    else
      ::new (storage) T(static_cast<Args &&>(args)...);
  }
  group_barrier(g);
  return local_ptr<T>(static_cast<T *>(storage));
}

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
