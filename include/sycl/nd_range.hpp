// An index space that is divided into work-groups.
#pragma once

#include <sycl/id.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions = 1> class nd_range {
public:
  static constexpr int dimensions = Dimensions;

  constexpr nd_range() noexcept = default;
  constexpr nd_range(range<Dimensions> global_size, range<Dimensions> local_size) noexcept
      : global_(global_size), local_(local_size) {}
  FALX_DEPRECATED("add the offset in the kernel")
  constexpr nd_range(range<Dimensions> global_size, range<Dimensions> local_size,
                     id<Dimensions> offset) noexcept
      : global_(global_size), local_(local_size), offset_(offset) {}

  constexpr range<Dimensions> get_global_range() const noexcept { return global_; }
  constexpr range<Dimensions> get_local_range() const noexcept { return local_; }
  FALX_DEPRECATED("add the offset in the kernel")
  constexpr id<Dimensions> get_offset() const noexcept { return offset_; }

  // A local size of zero is for a launch to refuse, so here it gives no groups.
  constexpr range<Dimensions> get_group_range() const noexcept {
    range<Dimensions> groups;
    for (int d = 0; d < Dimensions; ++d) groups[d] = local_[d] == 0 ? 0 : global_[d] / local_[d];
    return groups;
  }

  friend constexpr bool operator==(const nd_range &lhs, const nd_range &rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.local_ == rhs.local_ && lhs.offset_ == rhs.offset_;
  }
  friend constexpr bool operator!=(const nd_range &lhs, const nd_range &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  range<Dimensions> global_;
  range<Dimensions> local_;
  id<Dimensions> offset_;
};

} // namespace _V1
} // namespace sycl
