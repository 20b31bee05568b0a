// Launches a kernel with reductions, over a range or an nd-range, as one nd-range kernel.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include <sycl/detail/launch.hpp>
#include <sycl/detail/reduce_groups.hpp>
#include <sycl/detail/reduction_variable.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// Deals the indices of a range out to the work-items of a much smaller launch.
template <int Dims> struct index_dealer {
  range<Dims> space;
  bool contiguous;

  template <class Visit> void for_each(const Visit &visit) const {
    const auto at = [&](std::size_t row, std::size_t column) { visit(point(row, column)); };
    std::size_t rows = Dims > 1 ? space[0] : 1;
    if constexpr (Dims == 3) rows *= space[1];
    builtin::__falx_deal(Dims, rows, space[Dims - 1], contiguous, call<decltype(at)>, &at);
  }

private:
  template <class At> static void call(const void *at, std::size_t row, std::size_t column) {
    (*static_cast<At *>(at))(row, column);
  }

  id<Dims> point([[maybe_unused]] std::size_t row, std::size_t column) const {
    if constexpr (Dims == 1)
      return column;
    else if constexpr (Dims == 2)
      return {row, column};
    else
      return {row / space[1], row % space[1], column};
  }
};

template <class Function, int Dims, class... Variables> struct range_reduction_closure {
  Function function;
  index_dealer<Dims> dealer;
  std::tuple<Variables...> variables;

  FALX_HIDDEN_GROUPS void operator()() const { run(std::index_sequence_for<Variables...>()); }

  template <std::size_t... I> void run(std::index_sequence<I...>) const {
    constexpr bool usual = takes_usual_item<Function, Dims, typename Variables::reducer_type...>();
    const auto body = [&](typename Variables::reducer_type &&...reducers) {
      note<builtin::slot::extent>(dealer.space);
      dealer.for_each([&](const id<Dims> &point) {
        note<builtin::slot::index>(point);
        auto index = make_item<Dims, usual>(point, dealer.space);
        detail::call_kernel(function, index, reducers...);
      });
    };
    detail::run_reduction<1>(body, std::get<I>(variables)...);
  }
};

template <class Function, int Dims, class... Variables> struct nd_range_reduction_closure {
  static_assert(takes<Function, nd_item<Dims>, typename Variables::reducer_type...>,
                FALX_KERNEL_SIGNATURE("an nd_item with the nd_range's dimensions, and then a "
                                      "reference for each reduction"));
  Function function;
  id<Dims> offset;
  // An empty launch still has results to store, so one work-group runs, without the function.
  std::size_t is_empty;
  std::tuple<Variables...> variables;

  void operator()() const {
    note<builtin::slot::offset>(steady(offset));
    run(std::index_sequence_for<Variables...>());
  }

  template <std::size_t... I> void run(std::index_sequence<I...>) const {
    const auto body = [&](typename Variables::reducer_type &&...reducers) {
      nd_item<Dims> index = current_nd_item<Dims>(steady(offset));
      if (!builtin::__falx_steady(is_empty)) detail::call_kernel(function, index, reducers...);
    };
    detail::run_reduction<Dims>(body, std::get<I>(variables)...);
  }
};

template <class... Variables>
std::tuple<Variables...> reserve_memory(submission &to, falx_launch &shape, std::size_t groups,
                                        std::size_t group_size, Variables... variables) {
  shape.scratch_bytes = reduction_counter_bytes;
  (variables.reserve(to, shape.scratch_bytes, groups, group_size), ...);
  return std::tuple<Variables...>(variables...);
}

template <class Name, int Dims, class Function, class... Variables>
void launch_reduction(submission &to, const range<Dims> &space, const Function &function,
                      const Variables &...variables) {
  const std::size_t items = saturating_size(space);
  if (items > ~std::size_t(0) / 2)
    fail(errc::nd_range, "the range has 2^63 work-items or more; is one of its sizes negative?");
  // A group combines each element of each variable, so long arrays get only enough groups to fill
  // the device.
  constexpr std::size_t elements = (Variables::extent + ...), filling = 1 << 19;
  const std::size_t weighed = elements > 4 && items > filling ? filling : items;
  const falx_reduction_shape plan = falx_queue_reduction_shape(to.queue(), weighed, 0);
  falx_launch shape = shape_of(nd_range<1>(plan.groups * plan.group_size, plan.group_size));
  const auto placed = detail::reserve_memory(to, shape, plan.groups, plan.group_size, variables...);

  // The runtime sees an nd-range kernel, so it cannot refuse local accessors itself.
  if constexpr (!__is_trivially_copyable(Function))
    if (detail::holds_local_accessor(function))
      fail(errc::kernel_argument, "a kernel over a range cannot use a local_accessor, because it "
                                  "has no work-groups; launch it over an nd_range");
  detail::launch<name_of<Name, Function>, range_reduction_closure<Function, Dims, Variables...>,
                 builtin::kernel_kind::nd_range, 1>(
      to, shape, function, index_dealer<Dims>{space, plan.contiguous}, placed);
}

template <class Name, int Dims, class Function, class... Variables>
void launch_reduction(submission &to, const nd_range<Dims> &space, const Function &function,
                      const Variables &...variables) {
  check_group_limits<Function>(space);
  const bool is_empty = saturating_size(space.get_global_range()) == 0;
  using name = name_of<Name, Function>;
  using closure = nd_range_reduction_closure<Function, Dims, Variables...>;
  constexpr builtin::kernel_kind kind = builtin::kernel_kind::nd_range;
  falx_launch shape = shape_of(space);
  std::size_t groups = 1;
  if (is_empty) {
    to.check(falx_logical_group_size(descriptor<name, closure, kind, Dims>(),
                                     falx_queue_device(to.queue()), false, shape.local));
    for (int axis = 0; axis < 3; ++axis) shape.global[axis] = shape.local[axis];
  } else {
    groups = saturating_size(space.get_group_range());
  }
  const std::size_t group_size =
      saturating_product(saturating_product(shape.local[0], shape.local[1]), shape.local[2]);
  const auto placed = detail::reserve_memory(to, shape, groups, group_size, variables...);
  detail::launch<name, closure, kind, Dims>(to, shape, function, space.get_offset(),
                                            std::size_t(is_empty), placed);
}

template <class Name, class Space, class Arguments, std::size_t... I>
void launch_with_function_last(submission &to, const Space &space, const Arguments &arguments,
                               std::index_sequence<I...>) {
  detail::launch_reduction<Name>(to, space, std::get<sizeof...(I)>(arguments),
                                 std::get<I>(arguments)...);
}

template <class Name, class Space, class T, class Op, std::size_t Extent, int Dims, bool Identity,
          class... Rest>
void launch_parallel(submission &to, const Space &space,
                     const reduction_variable<T, Op, Extent, Dims, Identity> &first,
                     const Rest &...rest) {
  detail::launch_with_function_last<Name>(to, space, std::tie(first, rest...),
                                          std::index_sequence_for<Rest...>());
}

} // namespace detail
} // namespace _V1
} // namespace sycl
