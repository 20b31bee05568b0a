// An asynchronous copy between global and local memory.
#pragma once

#include <sycl/detail/builtins.hpp>

namespace sycl {
inline namespace _V1 {

namespace detail::bases {
template <class Derived> class group_memory_operations;
}

class device_event {
public:
  // Each work-item has made its share of the copy by now, so all that is left is to meet.
  void wait() noexcept { detail::builtin::__falx_barrier(detail::builtin::group_kind::work_group); }

private:
  template <class> friend class detail::bases::group_memory_operations;
  explicit device_event(int) noexcept {}
};

} // namespace _V1
} // namespace sycl
