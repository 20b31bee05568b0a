// sycl_khr_group_interface.
#pragma once

#include <sycl/group_functions.hpp>

#if __cplusplus > 202002L && defined(SYCL_KHR_GROUP_INTERFACE)
#include <mdspan>

// The members that C++23 adds. The last arguments are the type of `extents()`.
#define FALX_EXTENTS(sizes, ...)                                                                   \
  using extents_type = __VA_ARGS__;                                                                \
  constexpr extents_type extents() const noexcept { return extents_type(sizes); }                  \
  constexpr auto extent(std::size_t r) const noexcept { return extents().extent(r); }              \
  static constexpr auto rank() noexcept { return extents_type::rank(); }                           \
  static constexpr auto rank_dynamic() noexcept { return extents_type::rank_dynamic(); }           \
  static constexpr auto static_extent(std::size_t r) noexcept {                                    \
    return extents_type::static_extent(r);                                                         \
  }
#else
#define FALX_EXTENTS(...)
#endif

namespace sycl {
inline namespace _V1 {
namespace khr {
template <class ParentGroup> class member_item;
} // namespace khr

namespace detail::bases {

// A `sycl::group` or a `sycl::sub_group` under the extension's names.
template <class Group> class khr_group {
public:
  using id_type = typename Group::id_type;
  using linear_id_type = typename Group::linear_id_type;
  using range_type = typename Group::range_type;
  using size_type = linear_id_type;
  static constexpr int dimensions = Group::dimensions;
  static constexpr memory_scope fence_scope = Group::fence_scope;

  khr_group(const Group &whole) noexcept : whole_(whole) {}
  operator Group() const noexcept { return whole_; }

  id_type id() const noexcept { return whole_.get_group_id(); }
  linear_id_type linear_id() const noexcept { return whole_.get_group_linear_id(); }
  range_type range() const noexcept { return whole_.get_group_range(); }
  size_type size() const noexcept { return whole_.get_local_linear_range(); }
  FALX_EXTENTS(sizes(), std::dextents<size_type, dimensions>)

  friend bool operator==(const khr_group &lhs, const khr_group &rhs) noexcept {
    return lhs.whole_ == rhs.whole_;
  }
  friend bool operator!=(const khr_group &lhs, const khr_group &rhs) noexcept {
    return !(lhs == rhs);
  }

protected:
  template <class> friend class khr::member_item;

  auto sizes() const noexcept {
    std::array<size_type, dimensions> all;
    for (int d = 0; d < dimensions; ++d) all[d] = whole_.get_local_range()[d];
    return all;
  }

  Group whole_;
};

} // namespace detail::bases

namespace khr {

template <int Dimensions = 1>
class work_group : public detail::bases::khr_group<group<Dimensions>> {
public:
  work_group(const group<Dimensions> &whole) noexcept : work_group::khr_group(whole) {}
};

class sub_group : public detail::bases::khr_group<sycl::sub_group> {
public:
  using khr_group::khr_group;
  size_type max_size() const noexcept { return detail::builtin::__falx_sub_group_max_size(); }
};

template <class ParentGroup> class member_item {
public:
  using id_type = typename ParentGroup::id_type;
  using linear_id_type = typename ParentGroup::linear_id_type;
  using range_type = typename ParentGroup::range_type;
  using size_type = typename ParentGroup::size_type;
  static constexpr int dimensions = ParentGroup::dimensions;
  static constexpr memory_scope fence_scope = memory_scope::work_item;

  id_type id() const noexcept { return parent_.whole_.get_local_id(); }
  linear_id_type linear_id() const noexcept { return parent_.whole_.get_local_linear_id(); }
  range_type range() const noexcept { return parent_.whole_.get_local_range(); }
  constexpr size_type size() const noexcept { return 1; }
  FALX_EXTENTS(,
               std::conditional_t<dimensions == 1, std::extents<size_type, 1>,
                                  std::conditional_t<dimensions == 2, std::extents<size_type, 1, 1>,
                                                     std::extents<size_type, 1, 1, 1>>>)

  friend bool operator==(const member_item &lhs, const member_item &rhs) noexcept {
    return lhs.parent_ == rhs.parent_ && lhs.id() == rhs.id();
  }
  friend bool operator!=(const member_item &lhs, const member_item &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  template <class Group> friend member_item<Group> get_member_item(const Group &) noexcept;
  explicit member_item(const ParentGroup &parent) noexcept : parent_(parent) {}

  ParentGroup parent_;
};

template <class Group> member_item<Group> get_member_item(const Group &parent) noexcept {
  return member_item<Group>(parent);
}

template <class Group> bool leader_of(const Group &whole) noexcept {
  if constexpr (Group::fence_scope == memory_scope::work_item)
    return true;
  else
    return khr::get_member_item(whole).linear_id() == 0;
}

} // namespace khr
} // namespace _V1
} // namespace sycl

#undef FALX_EXTENTS
