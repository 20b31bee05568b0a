// sycl::queue.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include <sycl/context.hpp>
#include <sycl/event.hpp>
#include <sycl/ext/queue_properties.hpp>
#include <sycl/handler.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// Leaves an argument that converts to an event to the overload that waits for one.
template <class... Args> inline constexpr bool starts_with_event = false;
template <class First, class Second, class... Rest>
inline constexpr bool starts_with_event<First, Second, Rest...> =
    std::is_convertible_v<const First &, event>;
template <class... Args> using if_no_event = std::enable_if_t<!starts_with_event<Args...>, int>;

// Trying a generic lambda as the wrong kind of argument is an error in its body. So nothing that is
// a selector is tried as a handler, and nothing is tried as a selector that follows a device.
template <class Handler>
using if_handler = std::enable_if_t<
    std::conjunction_v<std::negation<std::is_invocable_r<int, const Handler &, const device &>>,
                       std::is_convertible<const Handler &, async_handler>>,
    int>;
template <class Context>
using if_context = std::enable_if_t<std::is_convertible_v<const Context &, const context &>, int>;

// A command group function is taken by value, but a copy shows only if the call may change it.
template <class Function> constexpr bool needs_copy() {
  if constexpr (std::is_invocable_v<const Function &, handler &>)
    return false;
  else
    return std::is_copy_constructible_v<Function>;
}
template <class Argument> inline constexpr bool is_called_as_copy = false;
template <class Function>
inline constexpr bool is_called_as_copy<Function &> = needs_copy<Function>();

using queue_handle = counted<falx_queue, falx_queue_retain, release_queue>;

} // namespace detail

class queue {
public:
  explicit queue(const property_list &properties = {}) : queue(device(), properties) {}
  template <class Handler = async_handler, detail::if_handler<Handler> = 0>
  explicit queue(const Handler &on_error, const property_list &properties = {})
      : queue(device(), async_handler(on_error), properties) {}

  explicit queue(const device &where, const property_list &properties = {})
      : queue(where, async_handler(), properties) {}
  explicit queue(const device &where, const async_handler &on_error,
                 const property_list &properties = {}) {
    create(nullptr, where, on_error, properties);
  }
  explicit queue(const context &owner, const device &where, const property_list &properties = {})
      : queue(owner, where, async_handler(), properties) {}
  explicit queue(const context &owner, const device &where, const async_handler &on_error,
                 const property_list &properties = {}) {
    create(detail::handles::of(owner), where, on_error, properties);
  }

  template <class Selector, detail::if_selector<Selector> = 0>
  explicit queue(const Selector &selector, const property_list &properties = {})
      : queue(device(selector), properties) {}
  template <class Selector, detail::if_selector<Selector> = 0>
  explicit queue(const Selector &selector, const async_handler &on_error,
                 const property_list &properties = {})
      : queue(device(selector), on_error, properties) {}
  template <class Context = context, class Selector, detail::if_context<Context> = 0,
            detail::if_selector<Selector> = 0>
  explicit queue(const Context &owner, const Selector &selector,
                 const property_list &properties = {})
      : queue(owner, device(selector), properties) {}
  template <class Context = context, class Selector, detail::if_context<Context> = 0,
            detail::if_selector<Selector> = 0>
  explicit queue(const Context &owner, const Selector &selector, const async_handler &on_error,
                 const property_list &properties = {})
      : queue(owner, device(selector), on_error, properties) {}

  backend get_backend() const noexcept { return get_device().get_backend(); }
  context get_context() const {
    return detail::handles::wrap<context>(falx_queue_context(handle_));
  }
  device get_device() const { return detail::handles::wrap<device>(falx_queue_device(handle_)); }
  bool is_in_order() const { return falx_queue_flags(handle_) & FALX_QUEUE_IN_ORDER; }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(queue) {
    if constexpr (std::is_same_v<Param, info::queue::context>)
      return get_context();
    else
      return get_device();
  }
  FALX_BACKEND_INFO(queue);

  FALX_PROPERTY_QUERIES(detail::handles::wrap<property_list>(falx_queue_flags(handle_)));

  template <class T> event submit(T &&command_group) {
    handler group(handle_);
    if constexpr (detail::is_called_as_copy<T>) {
      auto copy(command_group);
      copy(group);
    } else {
      command_group(group);
    }
    return group.to_.finish();
  }
  // The specification lets a command never fall back to the secondary queue.
  template <class T> event submit(T &&command_group, const queue &) {
    return submit(static_cast<T &&>(command_group));
  }

  void wait() { detail::check(falx_queue_wait(handle_), falx_queue_context(handle_)); }
  bool khr_empty() const { return falx_queue_is_empty(handle_); }
  // Every command starts by itself.
  void khr_flush() const {}
  bool ext_oneapi_empty() const { return khr_empty(); }
  void ext_oneapi_prod() const {}
  void throw_asynchronous() { detail::deliver(falx_queue_take_errors(handle_)); }
  void wait_and_throw() {
    wait();
    throw_asynchronous();
  }

  // ---- Shortcuts for kernels ----

  template <class KernelName = detail::unnamed_kernel, class KernelType>
  event single_task(const KernelType &kernel) {
    return launch_single<KernelName>({}, kernel);
  }
  template <class KernelName = detail::unnamed_kernel, class KernelType>
  event single_task(const event &before, const KernelType &kernel) {
    return launch_single<KernelName>(before, kernel);
  }
  template <class KernelName = detail::unnamed_kernel, class KernelType>
  event single_task(const std::vector<event> &before, const KernelType &kernel) {
    return launch_single<KernelName>(before, kernel);
  }

  template <class KernelName = detail::unnamed_kernel, class KernelType, class Set>
  event single_task(const detail::properties<Set> &list, const KernelType &kernel) {
    return launch_single<KernelName>({}, list, kernel);
  }
  template <class KernelName = detail::unnamed_kernel, class KernelType, class Set>
  event single_task(detail::event_list before, const detail::properties<Set> &list,
                    const KernelType &kernel) {
    return launch_single<KernelName>(before, list, kernel);
  }

  // As for the handler, the overloads let a number or a braced list stand for a range, and the
  // number of dimensions be given after the name.
#define FALX_PARALLEL_FOR(Space, ...)                                                              \
  template <class KernelName = detail::unnamed_kernel, __VA_ARGS__,                                \
            detail::if_no_event<Rest...> = 0>                                                      \
  event parallel_for(Space space, const Rest &...rest) {                                           \
    return launch_parallel<KernelName>({}, space, rest...);                                        \
  }                                                                                                \
  template <class KernelName = detail::unnamed_kernel, __VA_ARGS__>                                \
  event parallel_for(Space space, const event &before, const Rest &...rest) {                      \
    return launch_parallel<KernelName>(before, space, rest...);                                    \
  }                                                                                                \
  template <class KernelName = detail::unnamed_kernel, __VA_ARGS__>                                \
  event parallel_for(Space space, const std::vector<event> &before, const Rest &...rest) {         \
    return launch_parallel<KernelName>(before, space, rest...);                                    \
  }
  FALX_PARALLEL_FOR(range<1>, class... Rest)
  FALX_PARALLEL_FOR(range<2>, class... Rest)
  FALX_PARALLEL_FOR(range<3>, class... Rest)
  FALX_PARALLEL_FOR(detail::exactly<range<Dims>>, int Dims, class... Rest)
  FALX_PARALLEL_FOR(nd_range<Dims>, int Dims, class... Rest)
#undef FALX_PARALLEL_FOR

  // ---- Shortcuts for USM: each with no dependency, with one, and with a list ----

#define FALX_SHORTCUT(prefix, name, operation, ...)                                                \
  prefix event name(__VA_ARGS__) { return operate(operation, {}); }                                \
  prefix event name(__VA_ARGS__, const event &before) { return operate(operation, before); }       \
  prefix event name(__VA_ARGS__, const std::vector<event> &before) {                               \
    return operate(operation, before);                                                             \
  }
  FALX_SHORTCUT(, memcpy, detail::copy_op(dest, src, bytes), void *dest, const void *src,
                std::size_t bytes)
  FALX_SHORTCUT(template <class T>, copy,
                detail::copy_op(dest, src, detail::byte_count(count, sizeof(T))), const T *src,
                T *dest, std::size_t count)
  FALX_SHORTCUT(, memset, detail::memset_op(dest, static_cast<unsigned char>(value), bytes),
                void *dest, int value, std::size_t bytes)
  FALX_SHORTCUT(template <class T>, fill,
                detail::fill_op(dest, std::addressof(pattern), sizeof(T), count), void *dest,
                const T &pattern, std::size_t count)
  FALX_SHORTCUT(, prefetch, detail::hint_op(FALX_MEMORY_PREFETCH, memory, bytes, 0),
                const void *memory, std::size_t bytes)
  FALX_SHORTCUT(, mem_advise, detail::hint_op(FALX_MEMORY_ADVISE, memory, bytes, advice),
                const void *memory, std::size_t bytes, int advice)
#undef FALX_SHORTCUT

  // ---- Shortcuts for a device_global ----

  template <class T, class P>
  event memcpy(detail::device_global<T, P> &dest, const void *src, std::size_t bytes = sizeof(T),
               std::size_t offset = 0, detail::event_list before = {}) {
    return operate(dest.copy_in(handle_, src, bytes, offset), before);
  }
  template <class T, class P>
  event memcpy(void *dest, const detail::device_global<T, P> &src, std::size_t bytes = sizeof(T),
               std::size_t offset = 0, detail::event_list before = {}) {
    return operate(src.copy_out(handle_, dest, bytes, offset), before);
  }
  template <class T, class P>
  event copy(const detail::leaf_t<T> *src, detail::device_global<T, P> &dest,
             std::size_t count = detail::leaf_count<T>, std::size_t start = 0,
             detail::event_list before = {}) {
    return memcpy(dest, src, detail::leaf_bytes<T>(count), detail::leaf_bytes<T>(start), before);
  }
  template <class T, class P>
  event copy(const detail::device_global<T, P> &src, detail::leaf_t<T> *dest,
             std::size_t count = detail::leaf_count<T>, std::size_t start = 0,
             detail::event_list before = {}) {
    return memcpy(dest, src, detail::leaf_bytes<T>(count), detail::leaf_bytes<T>(start), before);
  }

  // ---- Shortcuts for placeholder accessors ----

  template <class Src, class Dest> event copy(const Src &src, Dest &&dest) {
    return submit([&](handler &group) { group.copy(src, dest); });
  }
  template <FALX_ACCESSOR_PARAMETERS(Dest)>
  event fill(FALX_ACCESSOR(Dest) dest, const detail::exactly<DestT> &value) {
    return submit([&](handler &group) { group.fill(dest, value); });
  }
  template <FALX_ACCESSOR_PARAMETERS(Src)> event update_host(FALX_ACCESSOR(Src) accessor) {
    return submit([&](handler &group) { group.update_host(accessor); });
  }

  // ---- Barriers and graphs ----

  event ext_oneapi_submit_barrier() {
    return submit([](handler &group) { group.ext_oneapi_barrier(); });
  }
  event ext_oneapi_submit_barrier(const std::vector<event> &before) {
    return submit([&](handler &group) { group.ext_oneapi_barrier(before); });
  }

  ext::oneapi::experimental::queue_state ext_oneapi_get_state() const {
    const falx_graph *graph = falx_queue_graph(handle_);
    falx_graph_release(graph);
    return static_cast<ext::oneapi::experimental::queue_state>(graph != nullptr);
  }
  template <class Graph = ext::oneapi::experimental::command_graph<>>
  Graph ext_oneapi_get_graph() const {
    const falx_graph *graph = falx_queue_graph(handle_);
    if (!graph) detail::fail(errc::invalid, "this queue is not recording to a graph");
    return detail::handles::wrap<Graph>(graph);
  }

  template <class Graph> event ext_oneapi_graph(const Graph &graph) { return run_graph(graph, {}); }
  template <class Graph> event ext_oneapi_graph(const Graph &graph, const event &before) {
    return run_graph(graph, before);
  }
  template <class Graph>
  event ext_oneapi_graph(const Graph &graph, const std::vector<event> &before) {
    return run_graph(graph, before);
  }

  // ---- Extensions that falx lacks ----

  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  event ext_oneapi_memcpy2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  event ext_oneapi_copy2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  event ext_oneapi_memset2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  event ext_oneapi_fill2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_in_order_queue_events")
  event ext_oneapi_get_last_event(Args &&...);

  FALX_COMPARE_BY_HANDLE(queue);

private:
  queue(detail::handles, const falx_queue *given) : handle_(decltype(handle_)::adopt(given)) {}

  void create(const falx_context *owner, const device &where, const async_handler &on_error,
              const property_list &properties) {
    using namespace ext::oneapi::property::queue;
    using namespace ext::intel::property::queue;
    const std::uint32_t flags = flags_of(properties) & (0xff | FALX_QUEUE_HINTS);
    for (const unsigned choices : {priority_low::bit | priority_normal::bit | priority_high::bit,
                                   discard_events::bit | FALX_QUEUE_PROFILING,
                                   immediate_command_list::bit | no_immediate_command_list::bit})
      if (__builtin_popcount(flags & choices) > 1)
        detail::fail(errc::invalid, "a queue takes only one priority and one kind of command list, "
                                    "and cannot both discard and profile its events");
    detail::check(falx_queue_create(owner, detail::handles::of(where), flags,
                                    detail::keep_handler(on_error), handle_.receiver()),
                  owner);
  }

  template <class KernelName, class... Args>
  event launch_single(detail::dependencies before, const Args &...args) {
    detail::submission to(handle_, before);
    detail::launch_single<KernelName>(to, args...);
    return to.finish();
  }

  template <class KernelName, class... Args>
  event launch_parallel(detail::dependencies before, const Args &...args) {
    detail::submission to(handle_, before);
    detail::launch_parallel<KernelName>(to, args...);
    return to.finish();
  }

  template <class Graph> event run_graph(const Graph &graph, detail::dependencies before) {
    return submit([&](handler &group) {
      group.to_.depend_on(before);
      group.ext_oneapi_graph(graph);
    });
  }

  event operate(const falx_memory_op &op, detail::dependencies before) {
    detail::submission to(handle_, before);
    to.operate(op);
    return to.finish();
  }

  detail::queue_handle handle_;
  // Libraries keep two words in a queue's place, and tell them from a queue by a null first word.
  [[maybe_unused]] const void *reserved_ = nullptr;
};

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::queue);
