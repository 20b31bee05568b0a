// The copies and fences that `group` and `nd_item` both offer.
#pragma once

#include <sycl/device_event.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/multi_ptr.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// How many work-items really run the work-group. In a hierarchical kernel that is one, whatever
// the group's local range says.
inline std::size_t physical_group_size() noexcept {
  return builtin::__falx_local_size(0) * builtin::__falx_local_size(1) *
         builtin::__falx_local_size(2);
}

namespace bases {

template <class Derived> class group_memory_operations {
  template <class Dest, class Src>
  using if_copies = std::enable_if_t<std::is_same_v<Dest, std::remove_const_t<Src>>, device_event>;

public:
  template <class Dest, access::decorated DestKind, class Src, access::decorated SrcKind>
  if_copies<Dest, Src> async_work_group_copy(local_ptr<Dest, DestKind> dest,
                                             global_ptr<Src, SrcKind> src, std::size_t count,
                                             std::size_t src_stride = 1) const noexcept {
    return copy(dest.get(), 1, src.get(), src_stride, count);
  }

  template <class Dest, access::decorated DestKind, class Src, access::decorated SrcKind>
  if_copies<Dest, Src> async_work_group_copy(global_ptr<Dest, DestKind> dest,
                                             local_ptr<Src, SrcKind> src, std::size_t count,
                                             std::size_t dest_stride = 1) const noexcept {
    return copy(dest.get(), dest_stride, src.get(), 1, count);
  }

  template <class T>
  FALX_DEPRECATED("pass decorated pointers")
  device_event async_work_group_copy(local_ptr<T> dest, global_ptr<T> src, std::size_t count,
                                     std::size_t src_stride = 1) const noexcept {
    return copy<T>(dest.get(), 1, src.get(), src_stride, count);
  }

  template <class T>
  FALX_DEPRECATED("pass decorated pointers")
  device_event async_work_group_copy(global_ptr<T> dest, local_ptr<T> src, std::size_t count,
                                     std::size_t dest_stride = 1) const noexcept {
    return copy<T>(dest.get(), dest_stride, src.get(), 1, count);
  }

  template <class... Events> void wait_for(Events...) const noexcept {
    static_assert((std::is_same_v<Events, device_event> && ...), "wait_for takes device_events");
    device_event(0).wait();
  }

  template <access_mode Mode = access_mode::read_write>
  void mem_fence(access::fence_space = access::fence_space::global_and_local) const noexcept {
    atomic_fence(memory_order::acq_rel, memory_scope::work_group);
  }

private:
  template <class T>
  device_event copy(T *dest, std::size_t dest_stride, const T *src, std::size_t src_stride,
                    std::size_t count) const noexcept {
    const std::size_t first = static_cast<const Derived &>(*this).get_local_linear_id();
    for (std::size_t i = first; i < count; i += physical_group_size())
      dest[i * dest_stride] = src[i * src_stride];
    return device_event(0);
  }
};

} // namespace bases
} // namespace detail
} // namespace _V1
} // namespace sycl
