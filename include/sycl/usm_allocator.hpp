// sycl::usm_allocator.
#pragma once

#include <cstddef>
#include <type_traits>

#include <sycl/usm.hpp>

namespace sycl {
inline namespace _V1 {

template <class T, usm::alloc AllocKind, std::size_t Alignment = 0> class usm_allocator {
  static_assert(AllocKind == usm::alloc::host || AllocKind == usm::alloc::shared,
                "a container touches its elements on the host, so usm_allocator needs "
                "usm::alloc::host or usm::alloc::shared");

public:
  using value_type = T;
  using propagate_on_container_copy_assignment = std::true_type;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;
  template <class U> struct rebind {
    using other = usm_allocator<U, AllocKind, Alignment>;
  };

  usm_allocator() = delete;
  usm_allocator(const context &owner, const device &where, const property_list & = {})
      : context_(owner), device_(where) {
    // An empty allocation checks the device's aspects and its context.
    detail::usm_allocate(AllocKind, {device_, context_}, 0, 0);
  }
  usm_allocator(const queue &q, const property_list & = {})
      : usm_allocator(q.get_context(), q.get_device()) {}
  template <class U>
  usm_allocator(const usm_allocator<U, AllocKind, Alignment> &other) noexcept
      : context_(other.context_), device_(other.device_) {}

  // Moves copy, because a container still uses an allocator that it has moved from.
  usm_allocator(const usm_allocator &) = default;
  usm_allocator &operator=(const usm_allocator &) = default;

  T *allocate(std::size_t count) {
    T *memory = detail::usm_allocate<T>(AllocKind, {device_, context_}, count, Alignment);
    if (!memory && count != 0)
      throw exception(context_, errc::memory_allocation,
                      "usm_allocator cannot allocate " + std::to_string(count) + " elements of " +
                          std::to_string(sizeof(T)) + " bytes");
    return memory;
  }
  void deallocate(T *memory, std::size_t) { sycl::free(memory, context_); }

  FALX_PROPERTY_QUERIES(property_list());

  template <class U, usm::alloc Kind, std::size_t Align>
  bool operator==(const usm_allocator<U, Kind, Align> &other) const noexcept {
    return Kind == AllocKind && Align == Alignment && context_ == other.context_ &&
           device_ == other.device_;
  }
  template <class U, usm::alloc Kind, std::size_t Align>
  bool operator!=(const usm_allocator<U, Kind, Align> &other) const noexcept {
    return !(*this == other);
  }

private:
  template <class, usm::alloc, std::size_t> friend class usm_allocator;

  context context_;
  device device_;
};

} // namespace _V1
} // namespace sycl
