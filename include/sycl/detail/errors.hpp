// Turns the runtime's errors into exceptions, and takes asynchronous ones to their handler.
#pragma once

#include <cstdio>
#include <exception>

#include <sycl/exception_list.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T, void Free(T *)> struct freed_on_exit {
  T *object;
  ~freed_on_exit() { Free(object); }
};

[[noreturn, gnu::cold]] inline void fail(errc code, const char *message) {
  throw exception(code, message);
}

[[noreturn, gnu::cold]] inline void fail(falx_error *error, const falx_context *owner) {
  const freed_on_exit<falx_error, falx_error_free> guard{error};
  throw handles::wrap<exception>(error, owner);
}

inline void check(falx_error *error, const falx_context *owner = nullptr) {
  if (error) fail(error, owner);
}

inline void report(const char *heading, const std::exception_ptr &error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception &known) {
    std::fprintf(stderr, "falx: %s: %s\n", heading, known.what());
  } catch (...) {
    std::fprintf(stderr, "falx: %s: an exception that is not a std::exception\n", heading);
  }
}

// Calls the handler that `errors` are for, and frees them. Null means that there are none.
inline bool deliver(falx_async_errors *errors) {
  if (!errors) return false;
  const freed_on_exit<falx_async_errors, falx_async_errors_free> guard{errors};
  exception_list list = handles::wrap<exception_list>(errors);
  if (const void *handler = falx_async_errors_handler(errors)) {
    (*static_cast<const async_handler *>(handler))(static_cast<exception_list &&>(list));
    return true;
  }
  for (const std::exception_ptr &error : list) report("asynchronous error", error);
  std::fputs("help: to handle such errors, give the queue or its context a sycl::async_handler\n",
             stderr);
  std::fflush(nullptr);
  std::terminate();
}

// For errors that nobody can ask for any more, and so has a place to catch what the handler throws.
FALX_CALLBACK inline void deliver_last(falx_async_errors *errors) noexcept {
  try {
    deliver(errors);
  } catch (...) {
    report("an asynchronous handler threw after its queue was destroyed", std::current_exception());
  }
}

inline void release_queue(const falx_queue *queue) noexcept {
  deliver_last(falx_queue_release_to(queue, deliver_last, &builtin::__falx_module));
}

inline falx_object keep_handler(const async_handler &handler) {
  return handler ? give_to_runtime(handler) : falx_object{};
}

} // namespace detail
} // namespace _V1
} // namespace sycl
