// A work-group, as one of its work-items sees it.
#pragma once

#include <sycl/detail/group_memory_operations.hpp>
#include <sycl/h_item.hpp>

namespace sycl {
inline namespace _V1 {

template <int Dimensions = 1>
class group : public detail::bases::group_memory_operations<group<Dimensions>> {
public:
  using id_type = id<Dimensions>;
  using range_type = range<Dimensions>;
  using linear_id_type = std::size_t;
  static constexpr int dimensions = Dimensions;
  static constexpr memory_scope fence_scope = memory_scope::work_group;

  group() = delete;

  id_type get_group_id() const noexcept { return group_id_; }
  std::size_t get_group_id(int dimension) const noexcept { return group_id_[dimension]; }
  std::size_t operator[](int dimension) const noexcept { return group_id_[dimension]; }
  id_type get_local_id() const noexcept { return local_id_; }
  std::size_t get_local_id(int dimension) const noexcept { return local_id_[dimension]; }
  range_type get_local_range() const noexcept { return local_range_; }
  std::size_t get_local_range(int dimension) const noexcept { return local_range_[dimension]; }
  range_type get_group_range() const noexcept { return group_range_; }
  std::size_t get_group_range(int dimension) const noexcept { return group_range_[dimension]; }
  range_type get_max_local_range() const noexcept { return local_range_; }

  std::size_t get_group_linear_id() const noexcept {
    return detail::linearize(group_id_, group_range_);
  }
  std::size_t get_local_linear_id() const noexcept {
    return detail::linearize(local_id_, local_range_);
  }
  std::size_t get_group_linear_range() const noexcept { return group_range_.size(); }
  std::size_t get_local_linear_range() const noexcept { return local_range_.size(); }
  bool leader() const noexcept { return get_local_linear_id() == 0; }

  // The names of SYCL 1.2.1.
  id_type get_id() const noexcept { return group_id_; }
  std::size_t get_id(int dimension) const noexcept { return group_id_[dimension]; }
  std::size_t get_linear_id() const noexcept { return get_group_linear_id(); }
  range_type get_global_range() const noexcept { return group_range_ * local_range_; }
  std::size_t get_global_range(int dimension) const noexcept {
    return group_range_[dimension] * local_range_[dimension];
  }

  // One work-item stands for the whole group of a hierarchical kernel, so these are loops.
  template <class Function>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_item(const Function &function) const noexcept {
    run_phase(local_range_, [&](const id_type &local) {
      function(h_item<Dimensions>(*this, local, local, local_range_));
    });
  }
  template <class Function>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_item(range_type logical_range, const Function &function) const noexcept {
    run_phase(logical_range, [&](const id_type &logical) {
      function(h_item<Dimensions>(*this, logical % id_type(local_range_), logical, logical_range));
    });
  }

  friend bool operator==(const group &lhs, const group &rhs) noexcept {
    return lhs.group_id_ == rhs.group_id_ && lhs.group_range_ == rhs.group_range_ &&
           lhs.local_range_ == rhs.local_range_;
  }
  friend bool operator!=(const group &lhs, const group &rhs) noexcept { return !(lhs == rhs); }

private:
  friend detail::work_item_access;

  group(const id_type &group_id, const range_type &group_range, const id_type &local_id,
        const range_type &local_range) noexcept
      : group_id_(group_id), group_range_(group_range), local_id_(local_id),
        local_range_(local_range) {}

  template <class Body> void run_phase(const range_type &extent, const Body &body) const {
    using namespace detail::builtin;
    const auto size = [&](int axis) {
      return axis < Dimensions ? local_range_[Dimensions - 1 - axis] : 1;
    };
    __falx_phase_begin(size(0), size(1), size(2));
    id_type first, step;
    for (int d = 0; d < Dimensions; ++d) {
      const std::size_t own = __falx_phase_first(Dimensions - 1 - d),
                        threads = __falx_phase_step(Dimensions - 1 - d);
      // Logical work-items with one physical id share its private memory, so one thread runs them.
      const bool spreads = (extent[d] <= local_range_[d]) | (local_range_[d] % threads == 0);
      first[d] = (spreads | (own == 0)) ? own : extent[d];
      step[d] = spreads ? threads : 1;
    }
    for_each_point(first, step, extent, body);
    __falx_phase_end();
  }

  template <class Body, class... Outer>
  static void for_each_point(const id_type &first, const id_type &step, const range_type &extent,
                             const Body &body, Outer... outer) {
    constexpr int d = sizeof...(Outer);
    if constexpr (d == Dimensions)
      body(id_type(outer...));
    else
      for (std::size_t i = first[d]; i < extent[d]; i += step[d])
        for_each_point(first, step, extent, body, outer..., i);
  }

  id_type group_id_;
  range_type group_range_;
  id_type local_id_;
  range_type local_range_;
};

} // namespace _V1
} // namespace sycl
