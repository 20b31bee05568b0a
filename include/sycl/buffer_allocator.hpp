// sycl::buffer_allocator.
#pragma once

#include <cstddef>
#include <new>

#include <sycl/detail/handle.hpp>

namespace sycl {
inline namespace _V1 {

template <class T> class buffer_allocator {
public:
  using value_type = T;

  buffer_allocator() = default;
  template <class U> constexpr buffer_allocator(const buffer_allocator<U> &) noexcept {}

  T *allocate(std::size_t count) {
    const std::size_t bytes = detail::saturating_product(count, sizeof(T));
    if (bytes > ~std::size_t(0) / 2) throw std::bad_array_new_length();
    return static_cast<T *>(::operator new(bytes, alignment()));
  }
  void deallocate(T *memory, std::size_t) noexcept { ::operator delete(memory, alignment()); }

  template <class U> bool operator==(const buffer_allocator<U> &) const noexcept { return true; }
  template <class U> bool operator!=(const buffer_allocator<U> &) const noexcept { return false; }

private:
  // A cache line, which is also the widest vector.
  static constexpr std::align_val_t alignment() {
    return std::align_val_t(alignof(T) > 64 ? alignof(T) : 64);
  }
};

} // namespace _V1
} // namespace sycl
