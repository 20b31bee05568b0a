// sycl_ext_oneapi_non_uniform_groups: groups of some of the work-items of a sub-group. It has the
// names of DPC++ 2025 too, and tangles.
#pragma once

#include <sycl/group_algorithms.hpp>

#define SYCL_EXT_ONEAPI_NON_UNIFORM_GROUPS 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

#define FALX_SUBSET_GROUP(name, size)                                                              \
  class name : public sycl::detail::subset_group<size> {                                           \
  public:                                                                                          \
    using sycl::detail::subset_group<size>::subset_group;                                          \
  }
template <class ParentGroup> FALX_SUBSET_GROUP(fragment, 0);
template <class ParentGroup> FALX_SUBSET_GROUP(tangle, 0);
template <class ParentGroup> FALX_SUBSET_GROUP(ballot_group, 0);
template <class ParentGroup> FALX_SUBSET_GROUP(tangle_group, 0);
template <std::size_t Size, class ParentGroup> FALX_SUBSET_GROUP(fixed_size_group, Size);
#undef FALX_SUBSET_GROUP
using opportunistic_group = fragment<sub_group>;

template <std::size_t ChunkSize, class ParentGroup>
class chunk : public sycl::detail::subset_group<ChunkSize> {
public:
  using sycl::detail::subset_group<ChunkSize>::subset_group;

  operator fragment<ParentGroup>() const noexcept {
    return {{}, members_of(*this), this->get_group_linear_id(), this->get_group_linear_range()};
  }
};

} // namespace ext::oneapi::experimental

namespace detail {

template <class T> inline constexpr bool is_fragment = false;
template <class Parent>
inline constexpr bool is_fragment<ext::oneapi::experimental::fragment<Parent>> = true;
template <class T> inline constexpr bool is_chunk = false;
template <std::size_t Size, class Parent>
inline constexpr bool is_chunk<ext::oneapi::experimental::chunk<Size, Parent>> = true;

template <class Parent, bool Also, class Result>
using if_sub_group_or = std::enable_if_t<std::is_same_v<Parent, sub_group> || Also, Result>;

template <class Result, class Parent>
Result split_in_two(const Parent &parent, bool predicate) noexcept {
  std::uint64_t all = ~std::uint64_t(0) >> (64 - builtin::__falx_sub_group_size());
  if constexpr (is_subset<Parent>) all = members_of(parent);
  sycl::group_barrier(parent);
  const std::uint64_t chosen = builtin::__falx_ballot(all, predicate);
  return {{}, predicate ? chosen : all & ~chosen, predicate, 2};
}

template <class Result, std::size_t Size, class Parent>
Result split_in_runs(const Parent &parent) noexcept {
  static_assert(Size != 0 && (Size & (Size - 1)) == 0, "the size must be a power of two");
  static_assert(Size <= 64, "no sub-group has more than 64 work-items");
  sycl::group_barrier(parent);
  const std::uint64_t run = ~std::uint64_t(0) >> (64 - Size);
  constexpr auto size = static_cast<std::uint32_t>(Size);
  return {{},
          run << builtin::__falx_sub_group_local_id() / size * size,
          parent.get_local_linear_id() / size,
          parent.get_local_linear_range() / size};
}

template <class Result> Result all_who_come_here() noexcept {
  if (builtin::__falx_architecture() > 1)
    builtin::__falx_fail("an NVIDIA GPU has no tangles; use binary_partition before the branch");
  const Result group({}, builtin::__falx_ballot(0, true), 0, 1);
  sycl::group_barrier(group);
  return group;
}

} // namespace detail

namespace ext::oneapi::experimental {

template <class T>
struct is_user_constructed_group : std::bool_constant<sycl::detail::is_subset<T>> {};
template <class T>
inline constexpr bool is_user_constructed_group_v = is_user_constructed_group<T>::value;

template <class T>
struct is_fixed_topology_group : std::bool_constant<is_group_v<T> && !sycl::detail::is_subset<T>> {
};
template <class T>
inline constexpr bool is_fixed_topology_group_v = is_fixed_topology_group<T>::value;

template <class ParentGroup>
sycl::detail::if_sub_group_or<ParentGroup, sycl::detail::is_fragment<ParentGroup>,
                              fragment<ParentGroup>>
binary_partition(ParentGroup parent, bool predicate) {
  return sycl::detail::split_in_two<fragment<ParentGroup>>(parent, predicate);
}

template <std::size_t ChunkSize, class ParentGroup>
sycl::detail::if_sub_group_or<ParentGroup, sycl::detail::is_chunk<ParentGroup>,
                              chunk<ChunkSize, ParentGroup>>
chunked_partition(ParentGroup parent) {
  return sycl::detail::split_in_runs<chunk<ChunkSize, ParentGroup>, ChunkSize>(parent);
}

template <class ParentGroup>
sycl::detail::if_sub_group<ParentGroup, tangle<ParentGroup>> entangle(ParentGroup) {
  return sycl::detail::all_who_come_here<tangle<ParentGroup>>();
}

template <class Group>
sycl::detail::if_sub_group<Group, ballot_group<Group>> get_ballot_group(Group group,
                                                                        bool predicate) {
  return sycl::detail::split_in_two<ballot_group<Group>>(group, predicate);
}

template <std::size_t Size, class Group>
sycl::detail::if_sub_group<Group, fixed_size_group<Size, Group>> get_fixed_size_group(Group group) {
  return sycl::detail::split_in_runs<fixed_size_group<Size, Group>, Size>(group);
}

template <class Group>
sycl::detail::if_sub_group<Group, tangle_group<Group>> get_tangle_group(Group) {
  return sycl::detail::all_who_come_here<tangle_group<Group>>();
}

namespace this_kernel {

// A template, so that a program that does not call it instantiates nothing.
template <class Result = fragment<sub_group>> Result get_opportunistic_group() {
  return {{}, sycl::detail::builtin::__falx_active_lanes(), 0, 1};
}

} // namespace this_kernel
} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
