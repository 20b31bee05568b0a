// sycl_ext_oneapi_enqueue_functions: free functions that submit to a queue or a handler.
#pragma once

#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/queue.hpp>

#define SYCL_EXT_ONEAPI_ENQUEUE_FUNCTIONS 1

namespace sycl {
inline namespace _V1 {

namespace detail {

// A queue's functions change only what all its copies share.
inline queue &recipient(const queue &q) { return const_cast<queue &>(q); }
inline handler &recipient(handler &group) { return group; }
template <class To> using if_recipient = decltype(void(detail::recipient(std::declval<To &>())));

template <class Action> void in_command_group(const queue &q, const Action &action) {
  detail::recipient(q).submit(action);
}
template <class Action> void in_command_group(handler &group, const Action &action) {
  action(group);
}

// `rest` is the arguments of a `sycl::kernel`, or the reductions of a kernel function.
template <class Name, class To, class Space, class Properties, class Kernel, class... Rest>
void enqueue(To &to, const Space &space, const Properties &list, const Kernel &function,
             const Rest &...rest) {
  if constexpr (std::is_same_v<Kernel, kernel>)
    detail::in_command_group(to, [&](handler &group) {
      group.set_args(rest...);
      group.parallel_for(space, list, function);
    });
  else
    detail::recipient(to).template parallel_for<Name>(space, list, rest..., function);
}

} // namespace detail

namespace ext::oneapi::experimental {

template <class Range, class Properties = empty_properties_t> class launch_config {
  static_assert(is_property_list_v<Properties>, "the second argument is a list of properties");

public:
  launch_config(Range space, Properties list = {}) : space_(space), list_(list) {}

  template <class Name, class To, class... Args> void launch(To &to, const Args &...args) const {
    sycl::detail::enqueue<Name>(to, space_, list_, args...);
  }

private:
  Range space_;
  Properties list_;
};

template <class CommandGroup>
event submit_with_event(const queue &q, CommandGroup &&command_group) {
  return sycl::detail::recipient(q).submit(static_cast<CommandGroup &&>(command_group));
}
template <class CommandGroup> void submit(const queue &q, CommandGroup &&command_group) {
  experimental::submit_with_event(q, static_cast<CommandGroup &&>(command_group));
}
// No property bears on a submission.
template <class CommandGroup, class Set>
event submit_with_event(const queue &q, const properties<Set> &, CommandGroup &&command_group) {
  return experimental::submit_with_event(q, static_cast<CommandGroup &&>(command_group));
}
template <class CommandGroup, class Set>
void submit(const queue &q, const properties<Set> &, CommandGroup &&command_group) {
  experimental::submit_with_event(q, static_cast<CommandGroup &&>(command_group));
}

template <class KernelName = sycl::detail::unnamed_kernel, class To, class Kernel, class... Args>
sycl::detail::if_recipient<To> single_task(To &&to, const Kernel &function, const Args &...args) {
  if constexpr (std::is_same_v<Kernel, kernel>)
    sycl::detail::enqueue<KernelName>(to, nd_range<1>(1, 1), empty_properties_t(), function,
                                      args...);
  else
    sycl::detail::recipient(to).template single_task<KernelName>(function, args...);
}

#define FALX_LAUNCH(name, Space, ...)                                                              \
  template <class KernelName = sycl::detail::unnamed_kernel, __VA_ARGS__, class... Args>           \
  sycl::detail::if_recipient<To> name(To &&to, Space space, const Args &...args) {                 \
    sycl::detail::enqueue<KernelName>(to, space, empty_properties_t(), args...);                   \
  }
#define FALX_CONFIGURED_LAUNCH(name, Space)                                                        \
  template <class KernelName = sycl::detail::unnamed_kernel, int Dims, class Properties, class To, \
            class... Args>                                                                         \
  sycl::detail::if_recipient<To> name(                                                             \
      To &&to, const launch_config<Space<Dims>, Properties> &config, const Args &...args) {        \
    config.template launch<KernelName>(to, args...);                                               \
  }
// As for the handler, the overloads let a number or a braced list stand for a range.
FALX_LAUNCH(parallel_for, range<1>, class To)
FALX_LAUNCH(parallel_for, range<2>, class To)
FALX_LAUNCH(parallel_for, range<3>, class To)
FALX_LAUNCH(nd_launch, nd_range<Dims>, int Dims, class To)
FALX_CONFIGURED_LAUNCH(parallel_for, range)
FALX_CONFIGURED_LAUNCH(nd_launch, nd_range)
#undef FALX_CONFIGURED_LAUNCH
#undef FALX_LAUNCH

template <class To>
sycl::detail::if_recipient<To> memcpy(To &&to, void *dest, const void *src, std::size_t bytes) {
  sycl::detail::recipient(to).memcpy(dest, src, bytes);
}
template <class T, class To>
sycl::detail::if_recipient<To> copy(To &&to, const T *src, T *dest, std::size_t count) {
  sycl::detail::recipient(to).copy(src, dest, count);
}
template <class To>
sycl::detail::if_recipient<To> memset(To &&to, void *dest, int value, std::size_t bytes) {
  sycl::detail::recipient(to).memset(dest, value, bytes);
}
template <class T, class To>
sycl::detail::if_recipient<To> fill(To &&to, T *dest, const T &pattern, std::size_t count) {
  sycl::detail::recipient(to).fill(dest, pattern, count);
}
template <class To>
sycl::detail::if_recipient<To> prefetch(To &&to, const void *memory, std::size_t bytes) {
  sycl::detail::recipient(to).prefetch(memory, bytes);
}
template <class To>
sycl::detail::if_recipient<To> mem_advise(To &&to, const void *memory, std::size_t bytes,
                                          int advice) {
  sycl::detail::recipient(to).mem_advise(memory, bytes, advice);
}

template <class To> sycl::detail::if_recipient<To> barrier(To &&to) {
  sycl::detail::in_command_group(to, [](handler &group) { group.ext_oneapi_barrier(); });
}
template <class To>
sycl::detail::if_recipient<To> partial_barrier(To &&to, const std::vector<event> &before) {
  sycl::detail::in_command_group(to, [&](handler &group) { group.ext_oneapi_barrier(before); });
}

template <class To, graph_state State>
sycl::detail::if_recipient<To> execute_graph(To &&to, const command_graph<State> &graph) {
  sycl::detail::recipient(to).ext_oneapi_graph(graph);
}

} // namespace ext::oneapi::experimental

} // namespace _V1
} // namespace sycl
