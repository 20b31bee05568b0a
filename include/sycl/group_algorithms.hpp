// Votes, reductions and scans, over the work-items' own values or jointly over an array.
#pragma once

#include <sycl/detail/collectives.hpp>

namespace sycl {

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

template <collective What, class Group, class InPtr, class OutPtr, class T, class Function>
OutPtr joint_scan(Group g, InPtr first, InPtr last, OutPtr result, T carry, Function function) {
  constexpr bool is_inclusive = What == collective::inclusive_scan;
  const std::ptrdiff_t count = last - first;
  const auto size = static_cast<std::ptrdiff_t>(detail::participants(g));
  sycl::group_barrier(g);
  for (std::ptrdiff_t start = 0; start < count; start += size) {
    const std::ptrdiff_t i = start + static_cast<std::ptrdiff_t>(g.get_local_linear_id());
    // What work-items past the end contribute reaches no result.
    const T x = i < count ? static_cast<T>(first[i]) : carry;
    const T scanned = is_inclusive ? sycl::inclusive_scan_over_group(g, x, function, carry)
                                   : sycl::exclusive_scan_over_group(g, x, carry, function);
    if (i < count) result[i] = static_cast<pointee_t<OutPtr>>(scanned);
    const T through = is_inclusive ? scanned : static_cast<T>(function(scanned, x));
    // This is also the barrier after the last store.
    carry = detail::broadcast<kind_of<Group>>(through, static_cast<std::size_t>(size - 1));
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
  constexpr auto identity =
      detail::collective_identity<BinaryOperation, detail::pointee_t<OutPtr>>();
  return sycl::joint_inclusive_scan(g, first, last, result, binary_op, identity);
}

} // namespace sycl
