// sycl_ext_oneapi_group_load_store: a group moves a block between memory and its work-items.
#pragma once

#include <iterator>

#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/group_functions.hpp>
#include <sycl/span.hpp>
#include <sycl/vec.hpp>

#define SYCL_EXT_ONEAPI_GROUP_LOAD_STORE 1

namespace sycl {
inline namespace _V1 {

namespace ext::oneapi::experimental {

enum class data_placement_enum { blocked, striped };
struct data_placement_key : sycl::detail::property_key<> {
  template <data_placement_enum Placement>
  using value_t =
      property_value<data_placement_key, std::integral_constant<data_placement_enum, Placement>>;
};
template <data_placement_enum Placement>
inline constexpr data_placement_key::value_t<Placement> data_placement{};
inline constexpr data_placement_key::value_t<data_placement_enum::blocked> data_placement_blocked{};
inline constexpr data_placement_key::value_t<data_placement_enum::striped> data_placement_striped{};

// Promises that change no result.
struct contiguous_memory_key : sycl::detail::property_key<> {
  using value_t = property_value<contiguous_memory_key>;
};
struct full_group_key : sycl::detail::property_key<> {
  using value_t = property_value<full_group_key>;
};
struct alignment_key : sycl::detail::property_key<> {
  template <int Bytes>
  using value_t = property_value<alignment_key, std::integral_constant<int, Bytes>>;
};
inline constexpr contiguous_memory_key::value_t contiguous_memory{};
inline constexpr full_group_key::value_t full_group{};
template <int Bytes> inline constexpr alignment_key::value_t<Bytes> alignment{};

} // namespace ext::oneapi::experimental

namespace detail {

// Calls `move(i, place)` for each of a work-item's `Count` elements and its place in the block. The
// barriers let the block be what the group has just written, or is about to read.
template <std::size_t Count, class Properties, class Group, class Move>
void move_block(Group g, const Move &move) {
  using namespace ext::oneapi::experimental;
  static_assert(Count != dynamic_extent, "the span needs a static extent");
  bool is_striped = false;
  if constexpr (Properties::template has_property<data_placement_key>())
    is_striped = Properties::template get_property<data_placement_key>() == data_placement_striped;
  const std::size_t own = g.get_local_linear_id(), items = g.get_local_linear_range();
  group_barrier(g);
  for (std::size_t i = 0; i < Count; ++i) move(i, is_striped ? own + items * i : own * Count + i);
  group_barrier(g);
}

template <class Group, class Properties>
using if_block = std::enable_if_t<is_group_v<Group> &&
                                  ext::oneapi::experimental::is_property_list_v<Properties>>;

} // namespace detail

namespace ext::oneapi::experimental {

template <class Group, class Iterator, class T, std::size_t Count,
          class Properties = empty_properties_t>
sycl::detail::if_block<Group, Properties> group_load(Group g, Iterator from, span<T, Count> out,
                                                     Properties = {}) {
  sycl::detail::move_block<Count, Properties>(
      g, [&](std::size_t i, std::size_t place) { out[i] = from[place]; });
}
template <class Group, class Iterator, class T, int Count, class Properties = empty_properties_t>
sycl::detail::if_block<Group, Properties> group_load(Group g, Iterator from, vec<T, Count> &out,
                                                     Properties list = {}) {
  experimental::group_load(g, from, span<T, Count>(&out[0], Count), list);
}
template <class Group, class Iterator, class T, class Properties = empty_properties_t,
          class = decltype(std::declval<T &>() = *std::declval<Iterator>())>
sycl::detail::if_block<Group, Properties> group_load(Group g, Iterator from, T &out,
                                                     Properties list = {}) {
  experimental::group_load(g, from, span<T, 1>(__builtin_addressof(out), 1), list);
}

template <class Group, class T, std::size_t Count, class Iterator,
          class Properties = empty_properties_t>
sycl::detail::if_block<Group, Properties> group_store(Group g, span<T, Count> in, Iterator to,
                                                      Properties = {}) {
  sycl::detail::move_block<Count, Properties>(
      g, [&](std::size_t i, std::size_t place) { to[place] = in[i]; });
}
template <class Group, class T, int Count, class Iterator, class Properties = empty_properties_t>
sycl::detail::if_block<Group, Properties> group_store(Group g, const vec<T, Count> &in, Iterator to,
                                                      Properties list = {}) {
  experimental::group_store(g, span<const T, Count>(&in[0], Count), to, list);
}
template <class Group, class T, class Iterator, class Properties = empty_properties_t>
sycl::detail::if_block<Group, Properties> group_store(Group g, const T &in, Iterator to,
                                                      Properties list = {}) {
  experimental::group_store(g, span<const T, 1>(__builtin_addressof(in), 1), to, list);
}

} // namespace ext::oneapi::experimental

} // namespace _V1
} // namespace sycl
