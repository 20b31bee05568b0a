// Barriers, and the functions that move values between the work-items of a group.
#pragma once

#include <sycl/detail/subset_group.hpp>
#include <sycl/group.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace _V1 {

template <class T> struct is_group : std::bool_constant<detail::is_subset<T>> {};
template <int Dimensions> struct is_group<group<Dimensions>> : std::true_type {};
template <> struct is_group<sub_group> : std::true_type {};
template <class T> inline constexpr bool is_group_v = is_group<T>::value;

namespace detail {

using builtin::group_kind;

template <class Group, class Result>
using if_group = std::enable_if_t<is_group_v<std::decay_t<Group>>, Result>;
template <class Group, class Result>
using if_sub_group = std::enable_if_t<std::is_same_v<std::decay_t<Group>, sub_group>, Result>;

template <class Group>
inline constexpr bool is_in_sub_group =
    std::is_same_v<std::decay_t<Group>, sub_group> || is_subset<Group>;
template <class Group, class Result>
using if_in_sub_group = std::enable_if_t<is_in_sub_group<Group>, Result>;

template <class Group>
inline constexpr group_kind kind_of =
    is_in_sub_group<Group> ? group_kind::sub_group : group_kind::work_group;

// Passes each word of `value` through `exchange`, so that a type of any size can travel.
template <class T, class Exchange> T exchange_words(T value, Exchange exchange) noexcept {
  static_assert(std::is_trivially_copyable_v<T>,
                "only a trivially copyable type can pass between work-items");
  using word = std::conditional_t<alignof(T) % 8 == 0, std::uint64_t, std::uint32_t>;
  word words[(sizeof(T) + sizeof(word) - 1) / sizeof(word)] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (word &each : words) each = exchange(each);
  __builtin_memcpy(static_cast<void *>(&value), words, sizeof(T));
  return value;
}

template <group_kind Kind, class T> T broadcast(const T &value, std::size_t source) noexcept {
  return detail::exchange_words(value, [from = static_cast<std::uint32_t>(source)](auto word) {
    if constexpr (sizeof word == 4)
      return builtin::__falx_broadcast_u32(Kind, word, from);
    else
      return builtin::__falx_broadcast_u64(Kind, word, from);
  });
}

template <class T> T shuffle(const T &value, std::uint32_t from) noexcept {
  return detail::exchange_words(value, [from](auto word) {
    if constexpr (sizeof word == 4)
      return builtin::__falx_shuffle_u32(word, from);
    else
      return builtin::__falx_shuffle_u64(word, from);
  });
}

// `from` is a local id of `g` if that is part of a sub-group, and otherwise one of the sub-group.
template <class Group, class T>
T shuffle_in([[maybe_unused]] const Group &g, const T &value, std::uint32_t from) noexcept {
  if constexpr (is_subset<Group>)
    return detail::exchange_words(
        value, [members = members_of(g), lane = lane_of(g, from)](auto word) {
          if constexpr (sizeof word == 4)
            return builtin::__falx_masked_shuffle_u32(members, word, lane);
          else
            return builtin::__falx_masked_shuffle_u64(members, word, lane);
        });
  else
    return detail::shuffle(value, from);
}

template <class Group> void barrier_in([[maybe_unused]] const Group &g) noexcept {
  if constexpr (is_subset<Group>)
    builtin::__falx_masked_barrier(members_of(g));
  else
    builtin::__falx_barrier(kind_of<Group>);
}

template <class Group, class T>
T broadcast_in([[maybe_unused]] const Group &g, const T &value, std::size_t source) noexcept {
  if constexpr (is_subset<Group>) {
    detail::barrier_in(g);
    return detail::shuffle_in(g, value, static_cast<std::uint32_t>(source));
  } else {
    return detail::broadcast<kind_of<Group>>(value, source);
  }
}

} // namespace detail

template <class Group> detail::if_group<Group, void> group_barrier(Group g) noexcept {
  detail::barrier_in(g);
}

template <class Group>
detail::if_group<Group, void> group_barrier(Group g, memory_scope scope) noexcept {
  // The barrier itself orders memory only within the group.
  const bool wider = scope > std::decay_t<Group>::fence_scope;
  if (wider) atomic_fence(memory_order::release, scope);
  detail::barrier_in(g);
  if (wider) atomic_fence(memory_order::acquire, scope);
}

template <class Group, class T>
detail::if_group<Group, T> group_broadcast(Group g, T x,
                                           typename Group::linear_id_type local_linear_id = 0) {
  return detail::broadcast_in(g, x, local_linear_id);
}

template <class Group, class T>
detail::if_group<Group, T> group_broadcast(Group g, T x, typename Group::id_type local_id) {
  return detail::broadcast_in(g, x, detail::linearize(local_id, g.get_local_range()));
}

template <class Group, class T>
detail::if_in_sub_group<Group, T> select_from_group(Group g, T x, id<1> remote_local_id) {
  return detail::shuffle_in(g, x, static_cast<std::uint32_t>(remote_local_id[0]));
}

template <class Group, class T>
detail::if_in_sub_group<Group, T> shift_group_left(Group g, T x, std::uint32_t delta = 1) {
  return detail::shuffle_in(g, x, g.get_local_linear_id() + delta);
}

template <class Group, class T>
detail::if_in_sub_group<Group, T> shift_group_right(Group g, T x, std::uint32_t delta = 1) {
  return detail::shuffle_in(g, x, g.get_local_linear_id() - delta);
}

template <class Group, class T>
detail::if_in_sub_group<Group, T> permute_group_by_xor(Group g, T x, std::uint32_t mask) {
  return detail::shuffle_in(g, x, g.get_local_linear_id() ^ mask);
}

} // namespace _V1
} // namespace sycl
