// A sub-group, as one of its work-items sees it: a vector on the CPU and a warp on NVIDIA GPUs.
#pragma once

#include <sycl/access.hpp>
#include <sycl/id.hpp>
#include <sycl/memory_model.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int NumElements> class vec;

class sub_group {
public:
  using id_type = id<1>;
  using range_type = range<1>;
  using linear_id_type = std::uint32_t;
  static constexpr int dimensions = 1;
  static constexpr memory_scope fence_scope = memory_scope::sub_group;

  sub_group() = delete;

  id_type get_group_id() const noexcept { return get_group_linear_id(); }
  id_type get_local_id() const noexcept { return get_local_linear_id(); }
  range_type get_group_range() const noexcept { return get_group_linear_range(); }
  range_type get_local_range() const noexcept { return get_local_linear_range(); }
  range_type get_max_local_range() const noexcept {
    return detail::builtin::__falx_sub_group_max_size();
  }

  linear_id_type get_group_linear_id() const noexcept { return group_id_; }
  linear_id_type get_local_linear_id() const noexcept {
    return detail::builtin::__falx_sub_group_local_id();
  }
  linear_id_type get_group_linear_range() const noexcept {
    return detail::builtin::__falx_sub_group_count();
  }
  linear_id_type get_local_linear_range() const noexcept {
    return detail::builtin::__falx_sub_group_size();
  }
  bool leader() const noexcept { return get_local_linear_id() == 0; }

  // The spelling of `group_barrier` from before SYCL 2020.
  void barrier(access::fence_space = access::fence_space::global_and_local) const noexcept {
    detail::builtin::__falx_barrier(detail::builtin::group_kind::sub_group);
  }

  // DPC++'s forerunners of `group_load` and `group_store`, whose vectors are striped.
  template <class Pointer> auto load(Pointer from) const { return from[get_local_linear_id()]; }
  template <int N, class Pointer> auto load(Pointer from) const {
    vec<decltype(load(from)), N> values;
    for (int i = 0; i < N; ++i) values[i] = from[striped(i)];
    return values;
  }
  template <class Pointer, class T> void store(Pointer to, const T &value) const {
    to[get_local_linear_id()] = value;
  }
  template <int N, class Pointer, class T> void store(Pointer to, const vec<T, N> &values) const {
    for (int i = 0; i < N; ++i) to[striped(i)] = values[i];
  }

  friend bool operator==(const sub_group &lhs, const sub_group &rhs) noexcept {
    return lhs.group_id_ == rhs.group_id_;
  }
  friend bool operator!=(const sub_group &lhs, const sub_group &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  template <int> friend class nd_item;
  explicit sub_group(linear_id_type group_id) noexcept : group_id_(group_id) {}

  std::size_t striped(int i) const { return i * get_max_local_range()[0] + get_local_linear_id(); }

  linear_id_type group_id_;
};

} // namespace _V1
} // namespace sycl
