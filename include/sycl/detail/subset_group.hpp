// What the groups of sycl_ext_oneapi_non_uniform_groups share. Each is some of the work-items of a
// sub-group: its members, which a mask names by their lanes.
#pragma once

#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {
namespace bases {

// Tells such groups from all others.
struct subset_tag {};

// With a `Size` other than zero, the members are an aligned run of that many lanes.
template <std::size_t Size> class subset_group : public subset_tag {
public:
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = std::uint32_t;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = memory_scope::sub_group;
  static constexpr std::uint32_t run_of_lanes = Size;

  subset_group(subset_tag, std::uint64_t members, linear_id_type group_id,
               linear_id_type groups) noexcept
      : members_(members), group_id_(group_id), groups_(groups) {}

  id_type get_group_id() const noexcept { return group_id_; }
  id_type get_local_id() const noexcept { return get_local_linear_id(); }
  range_type get_group_range() const noexcept { return groups_; }
  range_type get_local_range() const noexcept { return get_local_linear_range(); }

  linear_id_type get_group_linear_id() const noexcept { return group_id_; }
  linear_id_type get_local_linear_id() const noexcept {
    if constexpr (Size != 0)
      return own_lane() % Size;
    else
      return members_below(own_lane());
  }
  linear_id_type get_group_linear_range() const noexcept { return groups_; }
  linear_id_type get_local_linear_range() const noexcept {
    return Size != 0 ? linear_id_type(Size) : linear_id_type(__builtin_popcountll(members_));
  }
  bool leader() const noexcept { return get_local_linear_id() == 0; }

  friend std::uint64_t members_of(const subset_group &group) noexcept { return group.members_; }

  // The lane of the member with this local id, or any lane if there is none.
  friend std::uint32_t lane_of(const subset_group &group, std::uint32_t local_id) noexcept {
    if constexpr (Size != 0) {
      return static_cast<std::uint32_t>(own_lane() / Size * Size + local_id % Size);
    } else {
      std::uint32_t lane = 0;
      for (std::uint32_t step = builtin::__falx_sub_group_max_size() / 2; step != 0; step /= 2)
        if (group.members_below(lane + step) <= local_id) lane += step;
      return lane;
    }
  }

private:
  static std::uint32_t own_lane() noexcept { return builtin::__falx_sub_group_local_id(); }
  std::uint32_t members_below(std::uint32_t lane) const noexcept {
    return std::uint32_t(__builtin_popcountll(members_ & ((std::uint64_t(1) << lane) - 1)));
  }

  std::uint64_t members_;
  linear_id_type group_id_, groups_;
};

} // namespace bases

using bases::subset_group;
using bases::subset_tag;

template <class Group>
inline constexpr bool is_subset = std::is_base_of_v<subset_tag, std::decay_t<Group>>;

} // namespace detail
} // namespace _V1
} // namespace sycl
