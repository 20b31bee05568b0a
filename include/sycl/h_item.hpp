// A work-item inside `group::parallel_for_work_item`.
#pragma once

#include <sycl/item.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions> class FALX_DEPRECATED("use parallel_for with an nd_range") h_item {
  using item_type = item<Dimensions, false>;

public:
  static constexpr int dimensions = Dimensions;

  h_item() = delete;

#define FALX_VIEW(name, member)                                                                    \
  item_type get_##name() const noexcept { return member; }                                         \
  range<Dimensions> get_##name##_range() const noexcept { return member.get_range(); }             \
  std::size_t get_##name##_range(int dimension) const noexcept {                                   \
    return member.get_range(dimension);                                                            \
  }                                                                                                \
  id<Dimensions> get_##name##_id() const noexcept { return member.get_id(); }                      \
  std::size_t get_##name##_id(int dimension) const noexcept { return member.get_id(dimension); }
  FALX_VIEW(global, global_)
  FALX_VIEW(local, logical_)
  FALX_VIEW(logical_local, logical_)
  FALX_VIEW(physical_local, physical_)
#undef FALX_VIEW

  friend bool operator==(const h_item &lhs, const h_item &rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.logical_ == rhs.logical_ &&
           lhs.physical_ == rhs.physical_;
  }
  friend bool operator!=(const h_item &lhs, const h_item &rhs) noexcept { return !(lhs == rhs); }

private:
  template <int> friend class group;

  template <class Group>
  h_item(const Group &owner, const id<Dimensions> &physical, const id<Dimensions> &logical,
         const range<Dimensions> &logical_range) noexcept
      : global_(owner.get_group_id() * id<Dimensions>(owner.get_local_range()) + physical,
                owner.get_global_range(), {}),
        logical_(logical, logical_range, {}), physical_(physical, owner.get_local_range(), {}) {}

  item_type global_;
  item_type logical_;
  item_type physical_;
};

} // namespace _V1
} // namespace sycl
