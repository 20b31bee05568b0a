// Reductions and scans over a group: by the built-ins where they know the operation and the type,
// and otherwise by shuffles and broadcasts.
#pragma once

#include <sycl/detail/atomic_operations.hpp>
#include <sycl/functional.hpp>
#include <sycl/group_functions.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

enum class collective { reduce, inclusive_scan, exclusive_scan };

template <class Function, class T>
inline constexpr bool is_builtin_collective =
    operation_of<Function, T> != operation::unknown && is_number<element_t<T>>;

template <class Function, class T> constexpr T collective_identity() {
  if constexpr (is_builtin_collective<Function, T>) {
    return T(identity_of<operation_of<Function, T>, element_t<T>>());
  } else {
    static_assert(has_known_identity_v<Function, T>,
                  "this operation has no known identity: pass an initial value");
    return known_identity_v<Function, T>;
  }
}

// How many work-items take part.
template <class Group> std::size_t participants(const Group &g) noexcept {
  if constexpr (kind_of<Group> == group_kind::sub_group)
    return g.get_local_linear_range();
  else
    return physical_group_size();
}

constexpr builtin::combine_op combine_op_of(operation op) {
  switch (op) {
  case operation::multiplies:
    return builtin::combine_op::multiply;
  case operation::minimum:
    return builtin::combine_op::min;
  case operation::maximum:
    return builtin::combine_op::max;
  case operation::bit_and:
  case operation::logical_and:
    return builtin::combine_op::bit_and;
  case operation::bit_or:
  case operation::logical_or:
    return builtin::combine_op::bit_or;
  case operation::bit_xor:
    return builtin::combine_op::bit_xor;
  default:
    return builtin::combine_op::add;
  }
}

template <collective What, group_kind Kind, builtin::combine_op Op, class T>
T call_collective(T value) noexcept {
  if constexpr (What == collective::reduce) {
    FALX_RETURN_BUILTIN(T, __falx_reduce, Kind, Op, value);
  } else {
    FALX_RETURN_BUILTIN(T, __falx_scan, Kind, Op, What == collective::inclusive_scan, value);
  }
}

template <collective What, operation Op, class Group, class T>
T builtin_collective(const Group &g, const T &value) noexcept {
  if constexpr (is_vector<T>) {
    return detail::map_elements<T>(
        [&](auto element) { return detail::builtin_collective<What, Op>(g, element); }, value);
  } else {
    constexpr bool is_logical = Op == operation::logical_and || Op == operation::logical_or;
    using narrow = std::conditional_t<is_logical, bool, T>;
    using wide = builtin_type<narrow>;
    const wide result = call_collective<What, kind_of<Group>, combine_op_of(Op)>(
        static_cast<wide>(static_cast<narrow>(value)));
    // The identity of the wide type may not narrow to that of `T`.
    if constexpr (What == collective::exclusive_scan && sizeof(narrow) < sizeof(wide))
      return g.leader() ? identity_of<Op, T>() : static_cast<T>(result);
    else
      return static_cast<T>(result);
  }
}

// Keeps the order of the operands, so the function need not commute. An exclusive scan gives the
// first work-item an unspecified value.
template <collective What, class Group, class T, class Function>
T general_collective(const Group &g, T value, Function function) {
  std::uint32_t lane = builtin::__falx_sub_group_local_id();
  std::uint32_t width = builtin::__falx_sub_group_max_size();
  if constexpr (is_subset<Group>)
    lane = g.get_local_linear_id(), width = g.get_local_linear_range();
  for (std::uint32_t distance = 1; distance < width; distance *= 2) {
    const T earlier = detail::shuffle_in(g, value, lane - distance);
    if (lane >= distance) value = static_cast<T>(function(earlier, value));
  }

  T before_sub_group = value;
  if constexpr (kind_of<Group> == group_kind::work_group) {
    for (std::uint32_t next = 1; next < builtin::__falx_sub_group_count(); ++next) {
      const T carry = detail::broadcast<group_kind::work_group>(value, next * width - 1);
      if (next == builtin::__falx_sub_group_id()) {
        before_sub_group = carry;
        value = static_cast<T>(function(carry, value));
      }
    }
  }

  if constexpr (What == collective::reduce) {
    return detail::broadcast_in(g, value, detail::participants(g) - 1);
  } else if constexpr (What == collective::exclusive_scan) {
    const T previous = detail::shuffle_in(g, value, lane - 1);
    return lane == 0 ? before_sub_group : previous;
  } else {
    return value;
  }
}

template <collective What, class Group, class T, class Function>
T combine(const Group &g, const T &value, [[maybe_unused]] Function function) {
  if constexpr (!is_builtin_collective<Function, T>) {
    return detail::general_collective<What>(g, value, function);
  } else if constexpr (is_subset<Group>) {
    detail::barrier_in(g);
    const T result = detail::general_collective<What>(g, value, function);
    return What == collective::exclusive_scan && g.leader() ? collective_identity<Function, T>()
                                                            : result;
  } else {
    return detail::builtin_collective<What, operation_of<Function, T>>(g, value);
  }
}

} // namespace detail
} // namespace _V1
} // namespace sycl
