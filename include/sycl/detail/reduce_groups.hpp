// How the work-items' private results become the value of a reduction variable, in one kernel.
// The built-ins have the logic, and this gives them the types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <sycl/detail/accessor_storage.hpp>
#include <sycl/detail/collectives.hpp>
#include <sycl/detail/work_item.hpp>
#include <sycl/reducer.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// Scratch memory starts with the count of finished groups, in the part that the runtime zeroes.
inline constexpr std::size_t reduction_counter_bytes = 128;

// Where a work-item is, in linear ids.
struct position {
  std::size_t item, items, group, groups;

  template <int Dims> static position current() {
    position at{builtin::__falx_local_id(Dims - 1), builtin::__falx_local_size(Dims - 1),
                builtin::__falx_group_id(Dims - 1), builtin::__falx_group_count(Dims - 1)};
    if constexpr (Dims > 2) at.add_axis(1);
    if constexpr (Dims > 1) at.add_axis(0);
    return at;
  }

private:
  [[gnu::always_inline]] void add_axis(std::uint32_t axis) {
    item = item * builtin::__falx_local_size(axis) + builtin::__falx_local_id(axis);
    items *= builtin::__falx_local_size(axis);
    group = group * builtin::__falx_group_count(axis) + builtin::__falx_group_id(axis);
    groups *= builtin::__falx_group_count(axis);
  }
};

template <class Partial, class Op> void merge_into(const void *op, void *own, const void *other) {
  static_cast<Partial *>(own)->merge(*static_cast<const Op *>(op),
                                     *static_cast<const Partial *>(other));
}

// Gives work-item 0 the group's result. There may be fewer slots than work-items, so that a large
// type in a large group still fits in local memory.
template <class Partial, class Op>
void reduce_in_local_memory(Partial &mine, const Op &op, Partial *slots, std::size_t slot_count,
                            const position &at) {
  constexpr auto kind = builtin::group_kind::work_group;
  if (at.item < slot_count) ::new (slots + at.item) Partial(mine);
  builtin::__falx_barrier(kind);
#pragma nounroll
  for (std::size_t first = slot_count; first < at.items; first += slot_count) {
    if (at.item - first < slot_count) slots[at.item - first].merge(op, mine);
    builtin::__falx_barrier(kind);
  }
  builtin::__falx_reduce_slots(at.item, slots, slot_count, sizeof(Partial), merge_into<Partial, Op>,
                               __builtin_addressof(op));
  if (at.item == 0) ::new (&mine) Partial(slots[0]);
}

// One work-item's results for one `reduction_variable`. It holds no pointers, so the optimiser
// can keep a scalar in a register, and need not load an array's address from the array's memory.
template <class Variable> class reduction_share {
  using partial = typename Variable::partial_type;
  static constexpr std::size_t extent = Variable::extent;

  union {
    partial results_[extent];
  };

  template <class Visit> static void for_each_element(const Visit &visit) {
    if constexpr (extent == 1) {
      visit(0);
    } else {
      // Each copy of a collective would add barriers to the kernel.
#pragma nounroll
      for (std::size_t element = 0; element < extent; ++element) visit(element);
    }
  }

  static partial *group_results(const Variable &variable, std::size_t element, const position &at) {
    void *first = static_cast<char *>(builtin::__falx_scratch()) + variable.scratch_offset;
    return static_cast<partial *>(first) + element * at.groups;
  }

  static void reduce_over_group(const Variable &variable, partial &mine, const position &at) {
    if constexpr (Variable::has_builtin) {
      mine.value =
          detail::combine<collective::reduce>(current_group<1>(), mine.value, variable.how.op);
    } else {
      void *slots = local_memory_at(variable.local_offset, alignof(partial));
      detail::reduce_in_local_memory(mine, variable.how.op, static_cast<partial *>(slots),
                                     variable.local_slots, at);
    }
  }

public:
  explicit reduction_share(const Variable &variable) {
    for_each_element(
        [&](std::size_t element) { ::new (results_ + element) partial(variable.how.nothing); });
  }
  ~reduction_share() {}

  typename Variable::reducer_type reducer(const Variable &variable) {
    return {variable.how, results_};
  }

  void publish(const Variable &variable, const position &at) const {
    for_each_element([&](std::size_t element) {
      partial mine(results_[element]);
      reduce_over_group(variable, mine, at);
      if (at.item == 0) ::new (group_results(variable, element, at) + at.group) partial(mine);
    });
  }

  static void finish(const Variable &variable, const position &at) {
    for_each_element([&](std::size_t element) {
      partial mine(variable.how.nothing);
      builtin::__falx_fold_results(at.item, at.items, group_results(variable, element, at),
                                   at.groups, sizeof(partial), &mine,
                                   merge_into<partial, decltype(variable.how.op)>,
                                   __builtin_addressof(variable.how.op));
      reduce_over_group(variable, mine, at);
      if (at.item == 0) variable.store(element, mine);
    });
  }
};

// Calls `body` with a reducer for each variable, and then completes the reductions.
template <int Dims, class Body, class... Variables>
void run_reduction(const Body &body, const Variables &...variables) {
  [&](reduction_share<Variables> &&...shares) {
    body(shares.reducer(variables)...);
    (shares.publish(variables, position::current<Dims>()), ...);
  }(reduction_share<Variables>(variables)...);
  const position at = position::current<Dims>();
  if (builtin::__falx_is_last_group(at.item, at.groups))
    (reduction_share<Variables>::finish(variables, at), ...);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
