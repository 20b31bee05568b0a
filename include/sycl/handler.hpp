// sycl::handler.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include <sycl/accessor.hpp>
#include <sycl/detail/host_task.hpp>
#include <sycl/detail/launch_properties.hpp>
#include <sycl/detail/unsupported.hpp>
#include <sycl/ext/oneapi/device_global.hpp>
#include <sycl/kernel_bundle.hpp>

// The template parameters of any accessor, and its type.
#define FALX_ACCESSOR_PARAMETERS(x)                                                                \
  class x##T, int x##Dims, access_mode x##Mode, target x##Target, access::placeholder x##Placeholder
#define FALX_ACCESSOR(x) accessor<x##T, x##Dims, x##Mode, x##Target, x##Placeholder>

namespace sycl {
inline namespace _V1 {

namespace ext::oneapi::experimental {
enum class graph_state { modifiable, executable };
enum class queue_state { executing, recording };
template <graph_state State = graph_state::modifiable> class command_graph;
} // namespace ext::oneapi::experimental

class handler {
public:
  handler() = delete;
  handler(const handler &) = delete;
  handler &operator=(const handler &) = delete;

  // ---- Requirements ----

  template <int Dims> void require(const detail::buffer_storage<Dims> &accessor) {
    to_.check(falx_group_require(to_.group(), handle_of(accessor)));
  }
  // An accessor with `target::local` is never a placeholder.
  template <int Dims> void require(const detail::local_storage<Dims> &) {}

  void depends_on(const event &before) { to_.depend_on(before); }
  void depends_on(const std::vector<event> &before) { to_.depend_on(before); }

  // ---- Kernels and host tasks ----

  template <class KernelName = detail::unnamed_kernel, class KernelType>
  void single_task(const KernelType &kernel) {
    detail::launch_single<KernelName>(to_, kernel);
  }

  template <class KernelName = detail::unnamed_kernel, class KernelType, class Set>
  void single_task(const detail::properties<Set> &list, const KernelType &kernel) {
    detail::launch_single<KernelName>(to_, list, kernel);
  }

  // `rest` is the kernel, after any properties and reductions. There is an overload for each number
  // of dimensions so that a number or a braced list can stand for the range.
#define FALX_PARALLEL_FOR(Dims)                                                                    \
  template <class KernelName = detail::unnamed_kernel, class... Rest>                              \
  void parallel_for(range<Dims> space, const Rest &...rest) {                                      \
    detail::launch_parallel<KernelName>(to_, space, rest...);                                      \
  }                                                                                                \
  template <class KernelName = detail::unnamed_kernel, class KernelType>                           \
  FALX_DEPRECATED("add the offset in the kernel")                                                  \
  void parallel_for(range<Dims> space, id<Dims> offset, const KernelType &kernel) {                \
    detail::launch_parallel<KernelName>(to_, space, offset, kernel);                               \
  }
  FALX_PARALLEL_FOR(1)
  FALX_PARALLEL_FOR(2)
  FALX_PARALLEL_FOR(3)
#undef FALX_PARALLEL_FOR

  // For a call that gives the number of dimensions after the name.
  template <class KernelName, int Dims, class... Rest>
  void parallel_for(detail::exactly<range<Dims>> space, const Rest &...rest) {
    detail::launch_parallel<KernelName>(to_, space, rest...);
  }

  template <class KernelName = detail::unnamed_kernel, int Dims, class... Rest>
  void parallel_for(nd_range<Dims> space, const Rest &...rest) {
    detail::launch_parallel<KernelName>(to_, space, rest...);
  }

  template <class KernelName = detail::unnamed_kernel, class KernelType, int Dims>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_group(range<Dims> groups, range<Dims> group_size,
                               const KernelType &kernel) {
    detail::launch_hierarchical<KernelName>(to_, groups, &group_size, kernel);
  }
  template <class KernelName = detail::unnamed_kernel, class KernelType, int Dims>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_group(range<Dims> groups, const KernelType &kernel) {
    detail::launch_hierarchical<KernelName, Dims>(to_, groups, nullptr, kernel);
  }

  template <class KernelName = detail::unnamed_kernel, class KernelType, int Dims, class Set>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_group(range<Dims> groups, range<Dims> group_size,
                               const detail::properties<Set> &list, const KernelType &kernel) {
    parallel_for_work_group<KernelName>(groups, group_size, detail::attach(to_, list, kernel));
  }
  template <class KernelName = detail::unnamed_kernel, class KernelType, int Dims, class Set>
  FALX_DEPRECATED("use parallel_for with an nd_range")
  void parallel_for_work_group(range<Dims> groups, const detail::properties<Set> &list,
                               const KernelType &kernel) {
    parallel_for_work_group<KernelName>(groups, detail::attach(to_, list, kernel));
  }

  // For a `sycl::kernel`, which the functions above take in place of a kernel function.
  template <class T> void set_arg(int index, T &&value) { detail::set_argument(to_, index, value); }
  template <class... Ts> void set_args(Ts &&...values) {
    [[maybe_unused]] int index = 0;
    (set_arg(index++, values), ...);
  }

  template <class T> void host_task(T &&task) {
    detail::launch_host_task(to_, static_cast<T &&>(task));
  }
  template <class T> void ext_codeplay_enqueue_native_command(T &&command) {
    static_assert(detail::takes_interop_handle<std::decay_t<T>>(),
                  "a native command takes a sycl::interop_handle");
    detail::launch_host_task(to_, static_cast<T &&>(command), falx_group_native_command);
  }

  // ---- Barriers and graphs ----

  void ext_oneapi_barrier() { to_.check(falx_group_barrier(to_.group(), true)); }
  void ext_oneapi_barrier(const std::vector<event> &before) {
    depends_on(before);
    if (!before.empty()) to_.check(falx_group_barrier(to_.group(), false));
  }

  template <ext::oneapi::experimental::graph_state State>
  void ext_oneapi_graph(const ext::oneapi::experimental::command_graph<State> &graph) {
    static_assert(State == decltype(State)::executable, "finalize a graph before submitting it");
    to_.check(falx_group_graph(to_.group(), detail::handles::of(graph)));
  }

  // ---- USM ----

  void memcpy(void *dest, const void *src, std::size_t bytes) {
    to_.operate(detail::copy_op(dest, src, bytes));
  }
  template <class T> void copy(const T *src, T *dest, std::size_t count) {
    memcpy(dest, src, detail::byte_count(count, sizeof(T)));
  }
  void memset(void *dest, int value, std::size_t bytes) {
    to_.operate(detail::memset_op(dest, static_cast<unsigned char>(value), bytes));
  }
  template <class T> void fill(void *dest, const T &pattern, std::size_t count) {
    to_.operate(detail::fill_op(dest, std::addressof(pattern), sizeof(T), count));
  }
  void prefetch(const void *memory, std::size_t bytes) {
    to_.operate(detail::hint_op(FALX_MEMORY_PREFETCH, memory, bytes, 0));
  }
  void mem_advise(const void *memory, std::size_t bytes, int advice) {
    to_.operate(detail::hint_op(FALX_MEMORY_ADVISE, memory, bytes, advice));
  }

  // ---- Copies to and from a device_global ----

  template <class T, class P>
  void memcpy(detail::device_global<T, P> &dest, const void *src, std::size_t bytes = sizeof(T),
              std::size_t offset = 0) {
    to_.operate(dest.copy_in(to_.queue(), src, bytes, offset));
  }
  template <class T, class P>
  void memcpy(void *dest, const detail::device_global<T, P> &src, std::size_t bytes = sizeof(T),
              std::size_t offset = 0) {
    to_.operate(src.copy_out(to_.queue(), dest, bytes, offset));
  }
  template <class T, class P>
  void copy(const detail::leaf_t<T> *src, detail::device_global<T, P> &dest,
            std::size_t count = detail::leaf_count<T>, std::size_t start = 0) {
    memcpy(dest, src, detail::leaf_bytes<T>(count), detail::leaf_bytes<T>(start));
  }
  template <class T, class P>
  void copy(const detail::device_global<T, P> &src, detail::leaf_t<T> *dest,
            std::size_t count = detail::leaf_count<T>, std::size_t start = 0) {
    memcpy(dest, src, detail::leaf_bytes<T>(count), detail::leaf_bytes<T>(start));
  }

  // ---- Explicit operations on accessors ----

  template <FALX_ACCESSOR_PARAMETERS(Src), class DestT>
  void copy(FALX_ACCESSOR(Src) src, DestT *dest) {
    to_.check(falx_group_copy(to_.group(), nullptr, dest, readable<SrcMode>(src), nullptr));
  }
  template <class SrcT, FALX_ACCESSOR_PARAMETERS(Dest)>
  void copy(const SrcT *src, FALX_ACCESSOR(Dest) dest) {
    to_.check(falx_group_copy(to_.group(), writable<DestMode>(dest), nullptr, nullptr, src));
  }
  template <FALX_ACCESSOR_PARAMETERS(Src), FALX_ACCESSOR_PARAMETERS(Dest)>
  void copy(FALX_ACCESSOR(Src) src, FALX_ACCESSOR(Dest) dest) {
    to_.check(falx_group_copy(to_.group(), writable<DestMode>(dest), nullptr,
                              readable<SrcMode>(src), nullptr));
  }
  template <FALX_ACCESSOR_PARAMETERS(Src), class DestT>
  void copy(FALX_ACCESSOR(Src) src, std::shared_ptr<DestT> dest) {
    copy(src, dest.get());
    falx_group_keep(to_.group(), detail::give_to_runtime(dest));
  }
  template <class SrcT, FALX_ACCESSOR_PARAMETERS(Dest)>
  void copy(std::shared_ptr<SrcT> src, FALX_ACCESSOR(Dest) dest) {
    copy(src.get(), dest);
    falx_group_keep(to_.group(), detail::give_to_runtime(src));
  }

  template <FALX_ACCESSOR_PARAMETERS(Dest)>
  void fill(FALX_ACCESSOR(Dest) dest, const detail::exactly<DestT> &value) {
    to_.check(falx_group_fill(to_.group(), writable<DestMode>(dest), std::addressof(value)));
  }

  template <FALX_ACCESSOR_PARAMETERS(Src)> void update_host(FALX_ACCESSOR(Src) accessor) {
    to_.check(falx_group_update_host(to_.group(), operand(accessor)));
  }

  // ---- Bundles and specialization constants ----

  template <bundle_state State = bundle_state::executable>
  void use_kernel_bundle(const kernel_bundle<State> &bundle) {
    static_assert(State == bundle_state::executable, "build or link the bundle first");
    to_.check(falx_group_use_bundle(to_.group(), detail::handles::of(bundle)));
  }
  template <auto &SpecName>
  void set_specialization_constant(detail::constant_type<SpecName> value) {
    to_.check(falx_group_set_constant(to_.group(), detail::specialization<SpecName>::identity(),
                                      std::addressof(value), sizeof value));
  }
  template <auto &SpecName> detail::constant_type<SpecName> get_specialization_constant() {
    auto value = detail::specialization<SpecName>::default_value();
    to_.check(falx_group_get_constant(to_.group(), detail::specialization<SpecName>::identity(),
                                      std::addressof(value), sizeof value));
    return value;
  }

  // ---- Extensions that falx lacks ----

  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  void ext_oneapi_memcpy2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  void ext_oneapi_copy2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  void ext_oneapi_memset2d(Args &&...);
  template <class... Args>
  FALX_LACKS_EXTENSION("oneapi_memcpy2d")
  void ext_oneapi_fill2d(Args &&...);

private:
  friend class queue;
  friend detail::handles;
  friend detail::submission &detail::submission_of(handler &);

  handler(const falx_queue *owner) : to_(owner) { to_.group(); }
  handler(detail::handles, const falx_queue *owner) : handler(owner) {}

  template <int Dims> const falx_accessor *operand(const detail::buffer_storage<Dims> &accessor) {
    if (!handle_of(accessor))
      detail::fail(errc::invalid, "an explicit copy, fill or update needs an accessor to a buffer, "
                                  "not a default-constructed one");
    require(accessor);
    return handle_of(accessor);
  }
  template <access_mode Mode, class Accessor> const falx_accessor *readable(const Accessor &src) {
    static_assert(Mode == access_mode::read || Mode == access_mode::read_write,
                  "the source of a copy must have access_mode::read or read_write");
    return operand(src);
  }
  template <access_mode Mode, class Accessor> const falx_accessor *writable(const Accessor &dest) {
    static_assert(Mode != access_mode::read, "the destination of a copy or fill is read-only");
    return operand(dest);
  }

  detail::submission to_;
};

inline detail::submission &detail::submission_of(handler &group) { return group.to_; }

} // namespace _V1
} // namespace sycl
