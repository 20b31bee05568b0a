// Allocating, freeing and querying unified shared memory.
#pragma once

#include <cstddef>

#include <sycl/queue.hpp>

namespace sycl {
inline namespace _V1 {

namespace usm {
enum class alloc { host, device, shared, unknown };
}

namespace detail {

// Where an allocation goes. Only host memory may have no device.
struct usm_place {
  const falx_context *owner;
  const falx_device *where;

  usm_place(const queue &q)
      : owner(falx_queue_context(handles::of(q))), where(falx_queue_device(handles::of(q))) {}
  usm_place(const context &c) : owner(handles::of(c)), where(nullptr) {}
  usm_place(const device &d, const context &c) : owner(handles::of(c)), where(handles::of(d)) {}
};

inline void *usm_allocate(usm::alloc kind, usm_place place, std::size_t bytes, std::size_t align) {
  void *memory = nullptr;
  check(falx_usm_allocate(place.owner, kind == usm::alloc::host ? nullptr : place.where,
                          static_cast<falx_usm_kind>(kind), bytes, align, &memory),
        place.owner);
  return memory;
}

template <class T>
T *usm_allocate(usm::alloc kind, usm_place place, std::size_t count, std::size_t align) {
  if ((align & (align - 1)) != 0) return nullptr;
  return static_cast<T *>(usm_allocate(kind, place, saturating_product(count, sizeof(T)),
                                       align > alignof(T) ? align : alignof(T)));
}

} // namespace detail

// Defines `malloc##suffix` and `aligned_alloc##suffix`, each for bytes and for elements. The last
// arguments are the parameters that say where the memory goes, and `place` uses them.
#define FALX_ALLOCATORS(suffix, kind, place, ...)                                                  \
  inline void *malloc##suffix(std::size_t bytes, __VA_ARGS__, const property_list & = {}) {        \
    return detail::usm_allocate(kind, detail::usm_place place, bytes, 0);                          \
  }                                                                                                \
  template <class T>                                                                               \
  T *malloc##suffix(std::size_t count, __VA_ARGS__, const property_list & = {}) {                  \
    return detail::usm_allocate<T>(kind, detail::usm_place place, count, 0);                       \
  }                                                                                                \
  inline void *aligned_alloc##suffix(std::size_t alignment, std::size_t bytes, __VA_ARGS__,        \
                                     const property_list & = {}) {                                 \
    return detail::usm_allocate(kind, detail::usm_place place, bytes, alignment);                  \
  }                                                                                                \
  template <class T>                                                                               \
  T *aligned_alloc##suffix(std::size_t alignment, std::size_t count, __VA_ARGS__,                  \
                           const property_list & = {}) {                                           \
    return detail::usm_allocate<T>(kind, detail::usm_place place, count, alignment);               \
  }
FALX_ALLOCATORS(_device, usm::alloc::device, (q), const queue &q)
FALX_ALLOCATORS(_device, usm::alloc::device, (d, c), const device &d, const context &c)
FALX_ALLOCATORS(_shared, usm::alloc::shared, (q), const queue &q)
FALX_ALLOCATORS(_shared, usm::alloc::shared, (d, c), const device &d, const context &c)
FALX_ALLOCATORS(_host, usm::alloc::host, (q), const queue &q)
FALX_ALLOCATORS(_host, usm::alloc::host, (c), const context &c)
FALX_ALLOCATORS(, kind, (q), const queue &q, usm::alloc kind)
FALX_ALLOCATORS(, kind, (d, c), const device &d, const context &c, usm::alloc kind)
#undef FALX_ALLOCATORS

inline void free(void *memory, const context &owner) {
  detail::check(falx_usm_free(detail::handles::of(owner), memory), detail::handles::of(owner));
}
inline void free(void *memory, const queue &q) { free(memory, q.get_context()); }

inline usm::alloc get_pointer_type(const void *pointer, const context &owner) {
  return static_cast<usm::alloc>(falx_usm_pointer_kind(detail::handles::of(owner), pointer));
}

inline device get_pointer_device(const void *pointer, const context &owner) {
  const falx_device *found = nullptr;
  detail::check(falx_usm_pointer_device(detail::handles::of(owner), pointer, &found),
                detail::handles::of(owner));
  return detail::handles::wrap<device>(found);
}

} // namespace _V1
} // namespace sycl
