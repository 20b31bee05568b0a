// A variable for each work-item of a hierarchical kernel, which outlives `parallel_for_work_item`.
#pragma once

#include <sycl/group.hpp>

#include <new>

namespace sycl {
inline namespace _V1 {

template <class T, int Dimensions = 1>
class FALX_DEPRECATED("use parallel_for with an nd_range") private_memory {
public:
  private_memory(const group<Dimensions> &owner)
      : slots_(static_cast<slot *>(detail::builtin::__falx_group_array(sizeof(T), alignof(T)))) {
    if constexpr (!std::is_trivially_default_constructible_v<T>)
      for (std::size_t i = 0; i < owner.get_local_linear_range(); ++i) ::new (slots_ + i) slot;
  }

  T &operator()(const h_item<Dimensions> &work_item) {
    return slots_[work_item.get_physical_local().get_linear_id()].value;
  }

private:
  // Lets `T` be an array.
  struct slot {
    T value;
  };
  slot *slots_;
};

} // namespace _V1
} // namespace sycl
