// The parts of `sycl::buffer` that do not depend on its allocator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>

#include <sycl/detail/accessor_storage.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The host memory that a buffer starts with.
struct host_memory {
  falx_host_memory kind = FALX_HOST_NONE;
  const void *address = nullptr;
  std::shared_ptr<const void> owner = nullptr;
};

using buffer_handle = counted<falx_buffer, falx_buffer_retain, falx_buffer_release>;

namespace bases {

class buffer_base {
public:
  bool is_sub_buffer() const { return falx_buffer_is_sub(handle_); }
  void set_write_back(bool flag = true) { falx_buffer_set_write_back(handle_, flag); }

  FALX_PROPERTY_QUERIES(properties_);

protected:
  friend handles;

  // What the runtime keeps for as long as commands use the buffer.
  struct attachments {
    std::shared_ptr<const void> memory;
    std::mutex *mutex;
  };

  buffer_base(const falx_box &extent, std::size_t element_size, std::size_t align,
              const host_memory &host, const property_list &properties)
      : properties_(properties) {
    using namespace property::buffer;
    falx_buffer_desc desc{};
    std::copy_n(extent.range, 3, desc.range);
    desc.element_size = element_size;
    desc.element_align = align;
    desc.host_kind = host.kind;
    desc.host = const_cast<void *>(host.address);
    desc.use_host_ptr = has_property<use_host_ptr>();
    if (has_property<context_bound>())
      desc.bound_context = handles::of(get_property<context_bound>());
    std::mutex *mutex =
        has_property<use_mutex>() ? get_property<use_mutex>().get_mutex_ptr() : nullptr;
    if (mutex) desc.set_locked = set_locked;
    if (mutex || host.owner) desc.owner = give_to_runtime(attachments{host.owner, mutex});
    check(falx_buffer_create(&desc, handle_.receiver()));
  }

  // A sub-buffer.
  buffer_base(const buffer_base &parent, const falx_box &part) : properties_(parent.properties_) {
    check(falx_buffer_create_sub(parent.handle_, &part, handle_.receiver()));
  }

  // The same bytes as other elements.
  buffer_base(const buffer_base &source, const falx_box &extent, std::size_t element_size)
      : properties_(source.properties_) {
    check(falx_buffer_reinterpret(source.handle_, extent.range, element_size, handle_.receiver()));
  }

  // A buffer that the runtime has made.
  explicit buffer_base(const buffer_handle &made) : handle_(made) {}

  buffer_handle handle_;

private:
  FALX_CALLBACK static void set_locked(void *attached, bool locked) noexcept {
    std::mutex *mutex = static_cast<attachments *>(attached)->mutex;
    locked ? mutex->lock() : mutex->unlock();
  }

  property_list properties_;
};

// Accessors are constructed from this. A buffer of `T` is also one of `const T`, so it suits both
// writing and reading accessors, while a buffer of `const T` suits only reading ones.
template <class T, int Dims> class buffer_of : public buffer_of<const T, Dims> {
protected:
  using buffer_of<const T, Dims>::buffer_of;
};

template <class T, int Dims> class buffer_of<const T, Dims> : public buffer_base {
public:
  range<Dims> get_range() const { return range_; }
  std::size_t size() const noexcept { return range_.size(); }
  std::size_t byte_size() const noexcept { return size() * sizeof(T); }
  FALX_DEPRECATED("use size") std::size_t get_count() const { return size(); }
  FALX_DEPRECATED("use byte_size") std::size_t get_size() const { return byte_size(); }

protected:
  buffer_of(const range<Dims> &extent, const host_memory &host, const property_list &properties)
      : buffer_base(box_of<Dims>(extent, {}), sizeof(T), alignof(T), host, properties),
        range_(extent) {}
  buffer_of(const buffer_base &parent, const id<Dims> &offset, const range<Dims> &extent)
      : buffer_base(parent, box_of(extent, offset)), range_(extent) {}
  buffer_of(const buffer_base &source, const range<Dims> &extent)
      : buffer_base(source, box_of<Dims>(extent, {}), sizeof(T)), range_(extent) {}
  buffer_of(const buffer_handle &made, const range<Dims> &extent)
      : buffer_base(made), range_(extent) {}

private:
  range<Dims> range_;
};

} // namespace bases
using bases::buffer_base, bases::buffer_of;

template <class T> inline constexpr bool is_weak_ptr = false;
template <class T> inline constexpr bool is_weak_ptr<std::weak_ptr<T>> = true;

template <class T, class Destination>
FALX_CALLBACK void write_final_data(void *kept, const void *contents, std::size_t size) noexcept {
  Destination &destination = *static_cast<Destination *>(kept);
  if constexpr (is_weak_ptr<Destination>) {
    if (const auto alive = destination.lock()) {
      auto *first = alive.get();
      write_final_data<T, decltype(first)>(&first, contents, size);
    }
  } else if constexpr (std::is_same_v<Destination, T *> || std::is_same_v<Destination, void *>) {
    // The destination may be the very memory that the buffer works in.
    if (size != 0) __builtin_memmove(static_cast<void *>(destination), contents, size);
  } else {
    std::copy_n(static_cast<const T *>(contents), size / sizeof(T), destination);
  }
}

} // namespace detail
} // namespace _V1
} // namespace sycl
