// What accessors hold: the two kinds of `Storage` for `detail::accessor_elements`.
//
// Copies talk to the runtime on the host only. In a kernel they are plain copies of the fields.
#pragma once

#include <cstddef>

#include <sycl/detail/launch.hpp>
#include <sycl/property_list.hpp>

namespace sycl {
inline namespace _V1 {
class handler;

namespace detail {

inline submission &submission_of(handler &group);

// The address of a buffer's first element, which the runtime fills in when this is part of a
// closure; or a USM pointer, which has no handle.
class data_pointer {
public:
  data_pointer(void *address = nullptr) : address_(address) {}

  data_pointer(const falx_buffer *buffer, const falx_box *part, std::uint32_t mode,
               falx_access_target target, handler *group) {
    check(falx_accessor_create(buffer, part, mode, target,
                               group ? submission_of(*group).group() : nullptr, &handle_,
                               &address_));
  }

  data_pointer(const data_pointer &other) noexcept
      : address_(other.address_), handle_(other.handle_) {
    if (builtin::__falx_is_device()) return;
    if (handle_) falx_accessor_retain(handle_, &address_);
  }

  data_pointer(data_pointer &&other) noexcept : data_pointer(other) { other.release(); }

  data_pointer &operator=(const data_pointer &other) noexcept {
    if (this != &other) {
      release();
      ::new (this) data_pointer(other);
    }
    return *this;
  }

  data_pointer &operator=(data_pointer &&other) noexcept {
    if (this != &other) {
      *this = other;
      other.release();
    }
    return *this;
  }

  ~data_pointer() { release(); }

  void *get() const noexcept {
    if (builtin::__falx_is_device()) return address_;
    // A host task may hold its accessor on the heap, where the runtime has not filled it in.
    return address_ || !handle_ ? address_ : falx_accessor_task_address(handle_);
  }
  const falx_accessor *handle() const noexcept { return handle_; }

private:
  void release() noexcept {
    if (builtin::__falx_is_device()) return;
    if (handle_) falx_accessor_release(std::exchange(handle_, nullptr));
  }

  void *address_ = nullptr;
  const falx_accessor *handle_ = nullptr;
};

template <int Dims> falx_box box_of(const range<Dims> &extent, const id<Dims> &offset) {
  falx_box box{{0, 0, 0}, {1, 1, 1}};
  for (int d = 0; d < Dims; ++d) {
    box.offset[d] = offset[d];
    box.range[d] = extent[d];
  }
  return box;
}

namespace bases {

// The buffer's range in all dimensions but the first, which addressing does not need.
template <int Dims> struct pitches {
  std::size_t pitches_[Dims - 1] = {};
};
template <> struct pitches<1> {};

template <int Dims> class buffer_storage : pitches<Dims> {
public:
  buffer_storage() = default;

  buffer_storage(const falx_buffer *buffer, const range<Dims> &whole, const range<Dims> &extent,
                 const id<Dims> &offset, std::uint32_t mode, falx_access_target target,
                 handler *group)
      : pointer_(buffer, &static_cast<const falx_box &>(box_of(extent, offset)), mode, target,
                 group),
        range_(extent), offset_(offset), is_placeholder_(!group && target != FALX_TARGET_HOST),
        has_no_init_(mode & FALX_ACCESS_NO_INIT) {
    if constexpr (Dims > 1)
      for (int d = 1; d < Dims; ++d) this->pitches_[d - 1] = whole[d];
  }

  bool is_placeholder() const noexcept { return is_placeholder_; }
  id<Dims> get_offset() const noexcept { return offset_; }

  FALX_PROPERTY_QUERIES(has_no_init_ ? property_list(no_init) : property_list());

  friend const falx_accessor *handle_of(const buffer_storage &storage) noexcept {
    return storage.pointer_.handle();
  }

protected:
  static constexpr bool contiguous = Dims == 1;

  void *memory(std::size_t = 1) const noexcept { return pointer_.get(); }
  std::size_t length(int d) const noexcept { return range_[d]; }
  std::size_t pitch(int d) const noexcept { return this->pitches_[d - 1]; }
  std::size_t start() const noexcept {
    std::size_t linear = offset_[0];
    if constexpr (Dims > 1) linear = linear * pitch(1) + offset_[1];
    if constexpr (Dims > 2) linear = linear * pitch(2) + offset_[2];
    return linear;
  }

private:
  data_pointer pointer_;
  range<Dims> range_;
  id<Dims> offset_;
  bool is_placeholder_ = false, has_no_init_ = false;
};

} // namespace bases

using bases::buffer_storage;

// Counts the copies that this thread makes of local accessors.
inline thread_local std::size_t local_accessor_copies = 0;

template <class Function> bool holds_local_accessor(const Function &function) {
  const std::size_t before = local_accessor_copies;
  [[maybe_unused]] const Function copy(function);
  return local_accessor_copies != before;
}

// The array that `falx_group_local_memory` has put at `offset`. Local memory itself is aligned to
// 128 bytes, and the runtime leaves room to round up to more.
inline void *local_memory_at(std::size_t offset, std::size_t align) noexcept {
  char *start = static_cast<char *>(builtin::__falx_local_memory()) + offset;
  return align <= 128 ? start : start + (-reinterpret_cast<std::uintptr_t>(start) & (align - 1));
}

namespace bases {

template <int Dims> class local_storage {
public:
  local_storage() = default;

  local_storage(const range<Dims> &extent, std::size_t element_size, std::size_t align,
                handler &group)
      : offset_(falx_group_local_memory(submission_of(group).group(), saturating_size(extent),
                                        element_size, align)),
        range_(extent) {}

  local_storage(const local_storage &other) noexcept
      : offset_(other.offset_), range_(other.range_) {
    if (builtin::__falx_is_device()) return;
    if (offset_ == unallocated) return;
    ++local_accessor_copies;
    falx_local_accessor_copied(this);
  }

  local_storage &operator=(const local_storage &) = default;

  FALX_PROPERTY_QUERIES(property_list());

  friend std::size_t offset_of(const local_storage &storage) noexcept { return storage.offset_; }

protected:
  static constexpr bool contiguous = true;

  void *memory(std::size_t align) const noexcept {
    if (builtin::__falx_is_device()) return local_memory_at(builtin::__falx_steady(offset_), align);
    return nullptr;
  }
  std::size_t length(int d) const noexcept { return builtin::__falx_steady(range_[d]); }
  std::size_t pitch(int d) const noexcept { return length(d); }
  static constexpr std::size_t start() noexcept { return 0; }

private:
  static constexpr std::size_t unallocated = ~std::size_t(0);

  std::size_t offset_ = unallocated;
  range<Dims> range_;
};

} // namespace bases

using bases::local_storage;

} // namespace detail
} // namespace _V1
} // namespace sycl
