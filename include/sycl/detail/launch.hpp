// Turns a kernel function into a kernel of the device image, and launches it.
//
// A closure holds the user's function and whatever else one work-item needs. Calling it runs that
// work-item.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include <sycl/detail/submission.hpp>
#include <sycl/detail/work_item.hpp>
#include <sycl/kernel_handler.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The default kernel name. Such a kernel is named after the type of its function.
struct unnamed_kernel;
template <class Name, class Function>
using name_of = std::conditional_t<std::is_same_v<Name, unnamed_kernel>, Function, Name>;

template <class Name, class Closure> void kernel_entry(const void *closure) {
  (*static_cast<const Closure *>(closure))();
}

template <int Dims> falx_launch shape_of(const range<Dims> &global) {
  falx_launch shape{nullptr, nullptr, {1, 1, 1}, {1, 1, 1}, 0};
  for (int d = 0; d < Dims; ++d) shape.global[Dims - 1 - d] = global[d];
  return shape;
}

template <int Dims> falx_launch shape_of(const nd_range<Dims> &space) {
  falx_launch shape = shape_of(space.get_global_range());
  for (int d = 0; d < Dims; ++d) shape.local[Dims - 1 - d] = space.get_local_range()[d];
  return shape;
}

template <class Name, class Closure, builtin::kernel_kind Kind, int Dims> const void *descriptor() {
  return builtin::__falx_kernel(&kernel_entry<Name, Closure>, &builtin::kernel_name<Name>, Kind,
                                Dims, sizeof(Closure), alignof(Closure));
}

// For a closure whose work-groups are not those that its function sees, so that the function's
// attributes do not bind them.
#define FALX_HIDDEN_GROUPS [[clang::annotate("falx.hidden_groups")]]

// `members` initialise the closure, so that the user's function is copied only once.
template <class Name, class Closure, builtin::kernel_kind Kind, int Dims, class... Members>
void launch(submission &to, falx_launch shape, const Members &...members) {
  shape.kernel = descriptor<Name, Closure, Kind, Dims>();
  if constexpr (__is_trivially_copyable(Closure)) {
    const Closure closure{members...};
    shape.closure = &closure;
    to.launch(shape);
  } else {
    shape.closure = ::new (to.capture(sizeof(Closure), alignof(Closure))) Closure{members...};
    to.check(falx_group_launch(to.group(), &shape, destroy_closure<Closure>));
  }
}

#define FALX_KERNEL_SIGNATURE(takes_what)                                                          \
  "a kernel must be a function object whose operator() is const (so no `mutable` lambda) and "     \
  "takes " takes_what ", and may take a kernel_handler last"

// An index that is nearly always the same from launch to launch, for the JIT to fold.
template <class Index> Index steady(Index index) {
  index[0] = builtin::__falx_steady(index[0]);
  if constexpr (Index::dimensions > 1) index[1] = builtin::__falx_steady(index[1]);
  if constexpr (Index::dimensions > 2) index[2] = builtin::__falx_steady(index[2]);
  return index;
}

template <class Function> struct single_closure {
  static_assert(takes<Function>, FALX_KERNEL_SIGNATURE("no argument"));
  Function function;
  void operator()() const { detail::call_kernel(function); }
};

// Whether a kernel over a range gets an `item` with an offset, which is the usual kind.
template <class Function, int Dims, class... Reducers> constexpr bool takes_usual_item() {
  if constexpr (takes<Function, item<Dims>, Reducers...>) {
    return true;
  } else {
    static_assert(takes<Function, item<Dims, false>, Reducers...>,
                  FALX_KERNEL_SIGNATURE("an item or an id with the range's dimensions, and then a "
                                        "reference for each reduction"));
    return false;
  }
}

template <class Function, int Dims> struct range_closure {
  Function function;
  void operator()() const {
    auto index = current_item<Dims, takes_usual_item<Function, Dims>()>();
    detail::call_kernel(function, index);
  }
};

template <class Function, int Dims> struct offset_range_closure {
  Function function;
  id<Dims> offset;
  void operator()() const {
    note<builtin::slot::offset>(offset);
    item<Dims> index = current_item<Dims>(offset);
    detail::call_kernel(function, index);
  }
};

template <class Function, int Dims> struct nd_range_closure {
  static_assert(takes<Function, nd_item<Dims>>,
                FALX_KERNEL_SIGNATURE("an nd_item with the nd_range's dimensions"));
  Function function;
  id<Dims> offset;
  void operator()() const {
    note<builtin::slot::offset>(steady(offset));
    nd_item<Dims> index = current_nd_item<Dims>(steady(offset));
    detail::call_kernel(function, index);
  }
};

// One physical work-item runs a whole group, so `local` is only the bound of its loops.
template <class Function, int Dims> struct hierarchical_closure {
  static_assert(takes<Function, group<Dims>>,
                FALX_KERNEL_SIGNATURE("a group with the range's dimensions"));
  Function function;
  range<Dims> local;
  FALX_HIDDEN_GROUPS void operator()() const {
    group<Dims> index = current_hierarchical_group<Dims>(steady(local));
    detail::call_kernel(function, index);
  }
};

template <int Dims> std::size_t saturating_size(const range<Dims> &extent) {
  std::size_t size = extent[0];
  for (int d = 1; d < Dims; ++d) size = saturating_product(size, extent[d]);
  return size;
}

// Refuses a work-group that is larger than the function's properties allow.
template <class Function, int Dims>
void check_group_limits([[maybe_unused]] const nd_range<Dims> &space) {
  using namespace ext::oneapi::experimental;
  using list = properties_of<Function>;
  if constexpr (list::template has_property<max_work_group_size_key>()) {
    constexpr auto most = list::template get_property<max_work_group_size_key>();
    static_assert(most.dimensions == Dims, "max_work_group_size needs a size for each dimension");
    for (int d = 0; d < Dims; ++d)
      if (space.get_local_range()[d] > most[d])
        fail(errc::nd_range, "the work-group is larger than the kernel's max_work_group_size");
  }
  if constexpr (list::template has_property<max_linear_work_group_size_key>())
    if (saturating_size(space.get_local_range()) >
        list::template get_property<max_linear_work_group_size_key>().value)
      fail(errc::nd_range, "the work-group is larger than the kernel's max_linear_work_group_size");
}

template <class Name, class Function> void launch_single(submission &to, const Function &function) {
  detail::launch<name_of<Name, Function>, single_closure<Function>, builtin::kernel_kind::single,
                 1>(to, shape_of(range<1>(1)), function);
}

template <class Name, int Dims, class Function>
void launch_parallel(submission &to, const range<Dims> &space, const Function &function) {
  detail::launch<name_of<Name, Function>, range_closure<Function, Dims>,
                 builtin::kernel_kind::range, Dims>(to, shape_of(space), function);
}

template <class Name, int Dims, class Function>
void launch_parallel(submission &to, const range<Dims> &space, const id<Dims> &offset,
                     const Function &function) {
  detail::launch<name_of<Name, Function>, offset_range_closure<Function, Dims>,
                 builtin::kernel_kind::range, Dims>(to, shape_of(space), function, offset);
}

template <class Name, int Dims, class Function>
void launch_parallel(submission &to, const nd_range<Dims> &space, const Function &function) {
  check_group_limits<Function>(space);
  detail::launch<name_of<Name, Function>, nd_range_closure<Function, Dims>,
                 builtin::kernel_kind::nd_range, Dims>(to, shape_of(space), function,
                                                       space.get_offset());
}

// `local` is null if the user has left the size of a work-group open.
template <class Name, int Dims, class Function>
void launch_hierarchical(submission &to, const range<Dims> &groups, const range<Dims> *local,
                         const Function &function) {
  using name = name_of<Name, Function>;
  using closure = hierarchical_closure<Function, Dims>;
  constexpr builtin::kernel_kind kind = builtin::kernel_kind::nd_range;
  falx_launch group = shape_of(local ? *local : groups);
  if (saturating_size(groups) != 0)
    to.check(falx_logical_group_size(descriptor<name, closure, kind, Dims>(),
                                     falx_queue_device(to.queue()), local, group.global));
  range<Dims> size;
  for (int d = 0; d < Dims; ++d) size[d] = group.global[Dims - 1 - d];
  detail::launch<name, closure, kind, Dims>(to, shape_of(groups), function, size);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
