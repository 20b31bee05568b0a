// sycl::event.
#pragma once

#include <cstdint>
#include <vector>

#include <sycl/backend.hpp>
#include <sycl/detail/query.hpp>

namespace sycl {
inline namespace _V1 {

class event {
public:
  event() : event(detail::handles{}, falx_event_create()) {}

  backend get_backend() const noexcept { return static_cast<backend>(falx_event_backend(handle_)); }

  std::vector<event> get_wait_list() const {
    return detail::list<event, falx_event>([&](const falx_event **found, std::size_t capacity) {
      return falx_event_wait_list(handle_, found, capacity);
    });
  }

  void wait() const { detail::check(falx_event_wait(handle_)); }
  static void wait(const std::vector<event> &events) {
    for (const event &each : events) each.wait();
  }

  void wait_and_throw() const {
    wait();
    deliver_errors();
  }
  static void wait_and_throw(const std::vector<event> &events) {
    wait(events);
    for (const event &each : events) each.deliver_errors();
  }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(event) {
    detail::check(falx_event_check_runs(handle_));
    return static_cast<info::event_command_status>(falx_event_status(handle_));
  }
  FALX_BACKEND_INFO(event);

  template <class Param>
  typename Param::return_type get_profiling_info() const
      FALX_DESCRIPTOR_OF(info::event_profiling::subject) {
    std::uint64_t nanoseconds = 0;
    detail::check(falx_event_profile(handle_, Param::moment, &nanoseconds));
    return nanoseconds;
  }

  FALX_COMPARE_BY_HANDLE(event);

private:
  using handle = detail::counted<falx_event, falx_event_retain, falx_event_release>;

  event(detail::handles, const falx_event *given) : handle_(handle::adopt(given)) {}

  // There is one list of errors for each queue that the event depends on.
  void deliver_errors() const {
    while (detail::deliver(falx_event_take_errors(handle_))) continue;
  }

  handle handle_;
};

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::event);
