// A work-item of a kernel over an nd-range.
#pragma once

#include <sycl/group.hpp>
#include <sycl/nd_range.hpp>
#include <sycl/sub_group.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions = 1>
class nd_item : public detail::bases::group_memory_operations<nd_item<Dimensions>> {
public:
  static constexpr int dimensions = Dimensions;

  nd_item() = delete;

  id<Dimensions> get_global_id() const noexcept { return global_.get_id(); }
  std::size_t get_global_id(int dimension) const noexcept { return global_.get_id(dimension); }
  std::size_t get_global_linear_id() const noexcept { return global_.get_linear_id(); }
  range<Dimensions> get_global_range() const noexcept { return global_.get_range(); }
  std::size_t get_global_range(int dimension) const noexcept {
    return global_.get_range(dimension);
  }

  id<Dimensions> get_local_id() const noexcept { return group_.get_local_id(); }
  std::size_t get_local_id(int dimension) const noexcept { return group_.get_local_id(dimension); }
  std::size_t get_local_linear_id() const noexcept { return group_.get_local_linear_id(); }
  range<Dimensions> get_local_range() const noexcept { return group_.get_local_range(); }
  std::size_t get_local_range(int dimension) const noexcept {
    return group_.get_local_range(dimension);
  }

  group<Dimensions> get_group() const noexcept { return group_; }
  std::size_t get_group(int dimension) const noexcept { return group_.get_group_id(dimension); }
  std::size_t get_group_linear_id() const noexcept { return group_.get_group_linear_id(); }
  range<Dimensions> get_group_range() const noexcept { return group_.get_group_range(); }
  std::size_t get_group_range(int dimension) const noexcept {
    return group_.get_group_range(dimension);
  }

  sub_group get_sub_group() const noexcept {
    return sub_group(detail::builtin::__falx_sub_group_id());
  }

  FALX_DEPRECATED("add the offset in the kernel") id<Dimensions> get_offset() const noexcept {
    return global_.get_offset();
  }
  nd_range<Dimensions> get_nd_range() const noexcept {
    return {get_global_range(), get_local_range(), get_offset()};
  }

  // The spelling of `group_barrier` from before SYCL 2020.
  void barrier(access::fence_space = access::fence_space::global_and_local) const noexcept {
    detail::builtin::__falx_barrier(detail::builtin::group_kind::work_group);
  }

  friend bool operator==(const nd_item &lhs, const nd_item &rhs) noexcept {
    return lhs.global_ == rhs.global_ && lhs.group_ == rhs.group_;
  }
  friend bool operator!=(const nd_item &lhs, const nd_item &rhs) noexcept { return !(lhs == rhs); }

private:
  friend detail::work_item_access;

  nd_item(const item<Dimensions> &global, const group<Dimensions> &owner) noexcept
      : global_(global), group_(owner) {}

  item<Dimensions> global_;
  group<Dimensions> group_;
};

} // namespace _V1
} // namespace sycl
