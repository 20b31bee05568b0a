// Reductions and scans over a group: by the built-ins where they know the operation and the type,
// and otherwise by the one that calls back.
#pragma once

#include <sycl/detail/atomic_operations.hpp>
#include <sycl/functional.hpp>
#include <sycl/group_functions.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

using builtin::collective;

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

template <class T, class Function>
void combine_into(const void *function, void *earlier, const void *later) {
  T &own = *static_cast<T *>(earlier);
  own = static_cast<T>((*static_cast<Function *>(const_cast<void *>(function)))(
      std::as_const(own), *static_cast<const T *>(later)));
}

// Keeps the order of the operands, so the function need not commute. An exclusive scan gives the
// first work-item an unspecified value. The kernel may have asked for all the local memory.
template <collective What, class Group, class T, class Function>
T general_collective([[maybe_unused]] const Group &g, T value, Function function) {
  static_assert(std::is_trivially_copyable_v<T>,
                "only a trivially copyable type can pass between work-items");
  using builtin::span;
  void *address = __builtin_addressof(value);
  if constexpr (is_subset<Group>) {
    constexpr span who = Group::run_of_lanes != 0 ? span::run_of_lanes : span::any_lanes;
    if constexpr (What == collective::reduce) detail::barrier_in(g);
    builtin::__falx_combine(who, What, members_of(g), Group::run_of_lanes, 0, address, sizeof(T),
                            alignof(T), combine_into<T, Function>, __builtin_addressof(function));
  } else {
    constexpr span who = is_in_sub_group<Group> ? span::sub_group : span::work_group;
    builtin::__falx_combine(who, What, 0, 0, 0, address, sizeof(T), alignof(T),
                            combine_into<T, Function>, __builtin_addressof(function));
  }
  return value;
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
