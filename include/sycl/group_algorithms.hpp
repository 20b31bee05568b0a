// Votes, reductions and scans, over the work-items' own values or jointly over an array.
#pragma once

#include <sycl/detail/collectives.hpp>
#include <sycl/detail/work_item.hpp>

namespace sycl {
inline namespace _V1 {

// ---- Over the values that the work-items hold ----

template <class Group, class T, class BinaryOperation>
detail::if_group<Group, T> reduce_over_group(Group g, T x, BinaryOperation binary_op) {
  return detail::combine<detail::collective::reduce>(g, x, binary_op);
}

template <class Group, class V, class T, class BinaryOperation>
detail::if_group<Group, T> reduce_over_group(Group g, V x, T init, BinaryOperation binary_op) {
  return static_cast<T>(binary_op(init, sycl::reduce_over_group(g, static_cast<T>(x), binary_op)));
}

template <class Group, class T, class BinaryOperation>
detail::if_group<Group, T> inclusive_scan_over_group(Group g, T x, BinaryOperation binary_op) {
  return detail::combine<detail::collective::inclusive_scan>(g, x, binary_op);
}

template <class Group, class V, class BinaryOperation, class T>
detail::if_group<Group, T> inclusive_scan_over_group(Group g, V x, BinaryOperation binary_op,
                                                     T init) {
  return static_cast<T>(
      binary_op(init, sycl::inclusive_scan_over_group(g, static_cast<T>(x), binary_op)));
}

template <class Group, class V, class T, class BinaryOperation>
detail::if_group<Group, T> exclusive_scan_over_group(Group g, V x, T init,
                                                     BinaryOperation binary_op) {
  const T before =
      detail::combine<detail::collective::exclusive_scan>(g, static_cast<T>(x), binary_op);
  return g.leader() ? init : static_cast<T>(binary_op(init, before));
}

template <class Group, class T, class BinaryOperation>
detail::if_group<Group, T> exclusive_scan_over_group(Group g, T x, BinaryOperation binary_op) {
  if constexpr (detail::is_builtin_collective<BinaryOperation, T>)
    return detail::combine<detail::collective::exclusive_scan>(g, x, binary_op);
  else
    return sycl::exclusive_scan_over_group(g, x, detail::collective_identity<BinaryOperation, T>(),
                                           binary_op);
}

template <class Group> detail::if_group<Group, bool> any_of_group(Group g, bool pred) {
  return sycl::reduce_over_group(g, pred, logical_or<bool>());
}
template <class Group> detail::if_group<Group, bool> all_of_group(Group g, bool pred) {
  return sycl::reduce_over_group(g, pred, logical_and<bool>());
}
template <class Group> detail::if_group<Group, bool> none_of_group(Group g, bool pred) {
  return !sycl::any_of_group(g, pred);
}

template <class Group, class T, class Predicate>
detail::if_group<Group, bool> any_of_group(Group g, T x, Predicate pred) {
  return sycl::any_of_group(g, static_cast<bool>(pred(x)));
}
template <class Group, class T, class Predicate>
detail::if_group<Group, bool> all_of_group(Group g, T x, Predicate pred) {
  return sycl::all_of_group(g, static_cast<bool>(pred(x)));
}
template <class Group, class T, class Predicate>
detail::if_group<Group, bool> none_of_group(Group g, T x, Predicate pred) {
  return !sycl::any_of_group(g, x, pred);
}

// ---- Jointly over an array. Each begins with a barrier, because the group may have just written
// the array, and ends with one. ----

namespace detail {

template <class Ptr> using pointee_t = std::decay_t<decltype(*std::declval<Ptr>())>;

// How many elements each work-item scans between two barriers of a long joint scan.
inline constexpr int scan_tiles = 8;

// Scans `scan_tiles` elements for each work-item of a work-group, and returns the new carry. Each
// sub-group scans a run of consecutive tiles by itself, so all its loads are in flight at once.
template <collective What, class Group, class InPtr, class OutPtr, class T, class Function>
T scan_in_tiles(Group g, InPtr first, OutPtr result, T carry, Function function) {
  using namespace builtin;
  const auto join = [&](T a, T b) { return static_cast<T>(function(a, b)); };
  const sub_group own_group = current_nd_item(id<1>()).get_sub_group();
  const std::uint32_t lanes = __falx_sub_group_size(), lane = __falx_sub_group_local_id();
  const std::ptrdiff_t own =
      std::ptrdiff_t(__falx_sub_group_id()) * __falx_sub_group_max_size() * scan_tiles + lane;
  T values[scan_tiles], sum = collective_identity<Function, T>();
#pragma unroll
  for (std::ptrdiff_t tile = 0; tile < scan_tiles; ++tile)
    values[tile] = static_cast<T>(first[own + tile * lanes]);
#pragma unroll
  for (T &value : values) {
    const T scanned = join(sum, detail::combine<What>(own_group, value, function));
    sum = detail::shuffle(What == collective::inclusive_scan ? scanned : join(scanned, value),
                          lanes - 1);
    value = scanned;
  }
  const T share = lane == lanes - 1 ? sum : collective_identity<Function, T>();
  const T before = sycl::exclusive_scan_over_group(g, share, carry, function);
#pragma unroll
  for (std::ptrdiff_t tile = 0; tile < scan_tiles; ++tile)
    result[own + tile * lanes] = static_cast<pointee_t<OutPtr>>(join(before, values[tile]));
  return detail::broadcast<group_kind::work_group>(join(before, sum), detail::participants(g) - 1);
}

template <collective What, class Group, class InPtr, class OutPtr, class T, class Function>
OutPtr joint_scan(Group g, InPtr first, InPtr last, OutPtr result, T carry, Function function) {
  constexpr bool is_inclusive = What == collective::inclusive_scan;
  const std::ptrdiff_t count = last - first;
  const auto size = static_cast<std::ptrdiff_t>(detail::participants(g));
  sycl::group_barrier(g);
  std::ptrdiff_t start = 0;
  if constexpr (kind_of<Group> == group_kind::work_group && std::is_arithmetic_v<T> &&
                is_builtin_collective<Function, T>)
    if (builtin::__falx_unrolls())
      for (; count - start >= size * scan_tiles; start += size * scan_tiles)
        carry = detail::scan_in_tiles<What>(g, first + start, result + start, carry, function);
  for (; start < count; start += size) {
    const std::ptrdiff_t i = start + static_cast<std::ptrdiff_t>(g.get_local_linear_id());
    // What work-items past the end contribute reaches no result.
    const T x = i < count ? static_cast<T>(first[i]) : carry;
    const T scanned = is_inclusive ? sycl::inclusive_scan_over_group(g, x, function, carry)
                                   : sycl::exclusive_scan_over_group(g, x, carry, function);
    if (i < count) result[i] = static_cast<pointee_t<OutPtr>>(scanned);
    const T through = is_inclusive ? scanned : static_cast<T>(function(scanned, x));
    // This is also the barrier after the last store.
    carry = detail::broadcast_in(g, through, static_cast<std::size_t>(size - 1));
  }
  return result + count;
}

} // namespace detail

template <class Group, class Ptr, class Predicate>
detail::if_group<Group, bool> joint_any_of(Group g, Ptr first, Ptr last, Predicate pred) {
  const auto size = static_cast<std::ptrdiff_t>(detail::participants(g));
  sycl::group_barrier(g);
  bool found = false;
  for (auto i = static_cast<std::ptrdiff_t>(g.get_local_linear_id()); i < last - first; i += size)
    found |= static_cast<bool>(pred(first[i]));
  return sycl::any_of_group(g, found);
}
template <class Group, class Ptr, class Predicate>
detail::if_group<Group, bool> joint_all_of(Group g, Ptr first, Ptr last, Predicate pred) {
  return !sycl::joint_any_of(g, first, last, [&](auto &&x) { return !pred(x); });
}
template <class Group, class Ptr, class Predicate>
detail::if_group<Group, bool> joint_none_of(Group g, Ptr first, Ptr last, Predicate pred) {
  return !sycl::joint_any_of(g, first, last, pred);
}

template <class Group, class Ptr, class T, class BinaryOperation>
detail::if_group<Group, T> joint_reduce(Group g, Ptr first, Ptr last, T init,
                                        BinaryOperation binary_op) {
  const std::ptrdiff_t count = last - first;
  const auto fold = [&](T total, std::size_t start, std::size_t stride) {
    for (auto i = static_cast<std::ptrdiff_t>(start); i < count; i += stride)
      total = static_cast<T>(binary_op(total, static_cast<T>(first[i])));
    return total;
  };
  sycl::group_barrier(g);
  if constexpr (detail::is_builtin_collective<BinaryOperation, T>) {
    const T share = fold(detail::collective_identity<BinaryOperation, T>(), g.get_local_linear_id(),
                         detail::participants(g));
    return sycl::reduce_over_group(g, share, init, binary_op);
  } else {
    // Without an identity an idle work-item has nothing to contribute, so one does it all.
    return sycl::group_broadcast(g, g.leader() ? fold(init, 0, 1) : init);
  }
}

template <class Group, class Ptr, class BinaryOperation>
detail::if_group<Group, detail::pointee_t<Ptr>> joint_reduce(Group g, Ptr first, Ptr last,
                                                             BinaryOperation binary_op) {
  using T = detail::pointee_t<Ptr>;
  if constexpr (detail::is_builtin_collective<BinaryOperation, T>) {
    return sycl::joint_reduce(g, first, last, detail::collective_identity<BinaryOperation, T>(),
                              binary_op);
  } else {
    sycl::group_barrier(g);
    return first == last ? T() : sycl::joint_reduce(g, first + 1, last, T(*first), binary_op);
  }
}

template <class Group, class InPtr, class OutPtr, class T, class BinaryOperation>
detail::if_group<Group, OutPtr> joint_exclusive_scan(Group g, InPtr first, InPtr last,
                                                     OutPtr result, T init,
                                                     BinaryOperation binary_op) {
  return detail::joint_scan<detail::collective::exclusive_scan>(g, first, last, result, init,
                                                                binary_op);
}

template <class Group, class InPtr, class OutPtr, class BinaryOperation>
detail::if_group<Group, OutPtr> joint_exclusive_scan(Group g, InPtr first, InPtr last,
                                                     OutPtr result, BinaryOperation binary_op) {
  constexpr auto identity =
      detail::collective_identity<BinaryOperation, detail::pointee_t<OutPtr>>();
  return sycl::joint_exclusive_scan(g, first, last, result, identity, binary_op);
}

template <class Group, class InPtr, class OutPtr, class BinaryOperation, class T>
detail::if_group<Group, OutPtr> joint_inclusive_scan(Group g, InPtr first, InPtr last,
                                                     OutPtr result, BinaryOperation binary_op,
                                                     T init) {
  return detail::joint_scan<detail::collective::inclusive_scan>(g, first, last, result, init,
                                                                binary_op);
}

template <class Group, class InPtr, class OutPtr, class BinaryOperation>
detail::if_group<Group, OutPtr> joint_inclusive_scan(Group g, InPtr first, InPtr last,
                                                     OutPtr result, BinaryOperation binary_op) {
  using T = detail::pointee_t<OutPtr>;
  if constexpr (detail::is_builtin_collective<BinaryOperation, T>) {
    return sycl::joint_inclusive_scan(g, first, last, result, binary_op,
                                      detail::collective_identity<BinaryOperation, T>());
  } else {
    sycl::group_barrier(g);
    if (first == last) return result;
    const T head = static_cast<T>(*first);
    const OutPtr end = sycl::joint_inclusive_scan(g, first + 1, last, result + 1, binary_op, head);
    if (g.leader()) *result = head;
    sycl::group_barrier(g);
    return end;
  }
}

} // namespace _V1
} // namespace sycl
