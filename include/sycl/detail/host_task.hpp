// Hands a host task's function to the runtime.
#pragma once

#include <exception>
#include <functional>
#include <new>
#include <type_traits>

#include <sycl/detail/submission.hpp>
#include <sycl/interop_handle.hpp>

#define SYCL_EXT_ONEAPI_ENQUEUE_NATIVE_COMMAND 1

namespace sycl {
inline namespace _V1 {
namespace detail {

// The result of `std::bind` would take a handle only to drop it.
template <class Function> constexpr bool takes_interop_handle() {
  if constexpr (std::is_bind_expression_v<Function>)
    return !std::is_invocable_v<Function &>;
  else
    return std::is_invocable_v<Function &, interop_handle>;
}

template <class Function> struct host_task_closure {
  Function function;
  backend kind;
};

template <class Function>
FALX_CALLBACK void run_interop_task(void *closure, std::uint32_t ticket,
                                    falx_object *thrown) noexcept {
  auto &task = *static_cast<host_task_closure<Function> *>(closure);
  try {
    if constexpr (takes_interop_handle<Function>())
      task.function(handles::wrap<interop_handle>(task.kind, ticket));
    else
      task.function();
  } catch (...) {
    *thrown = give_to_runtime(std::current_exception());
  }
}

template <class Function>
FALX_CALLBACK void run_host_task(void *closure, falx_object *thrown) noexcept {
  run_interop_task<Function>(closure, 0, thrown);
}

// `with_handle` sets the action, if the task takes an `interop_handle`.
template <class Callable>
void launch_host_task(submission &to, Callable &&task,
                      decltype(falx_group_interop_task) *with_handle = falx_group_interop_task) {
  using function = std::decay_t<Callable>;
  using closure = host_task_closure<function>;
  const auto kind = falx_platform_backend(falx_device_platform(falx_queue_device(to.queue())));
  ::new (to.capture(sizeof(closure), alignof(closure)))
      closure{static_cast<Callable &&>(task), static_cast<backend>(kind)};
  if constexpr (takes_interop_handle<function>())
    to.check(with_handle(to.group(), run_interop_task<function>, destroy_closure<closure>,
                         &builtin::__falx_module));
  else
    to.check(falx_group_host_task(to.group(), run_host_task<function>, destroy_closure<closure>,
                                  &builtin::__falx_module));
}

} // namespace detail
} // namespace _V1
} // namespace sycl
