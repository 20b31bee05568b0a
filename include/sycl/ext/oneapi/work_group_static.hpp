// sycl_ext_oneapi_work_group_static: a variable that has an instance for each work-group.
//
// The compiler knows such a variable by its type, and moves it to local memory.
#pragma once

#include <type_traits>

#define SYCL_EXT_ONEAPI_WORK_GROUP_STATIC 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

template <class T> class work_group_static final {
  static_assert(std::is_trivially_constructible_v<T> && std::is_trivially_destructible_v<T>,
                "a work_group_static is never constructed or destroyed");
  static_assert(alignof(T) <= 128, "local memory is aligned to at most 128 bytes");

public:
  work_group_static() = default;
  work_group_static(const work_group_static &) = delete;
  work_group_static &operator=(const work_group_static &) = delete;

  operator T &() const noexcept { return storage_; }
  T *operator&() const noexcept { return __builtin_addressof(storage_); }
  template <class U = T, std::enable_if_t<!std::is_array_v<U>, int> = 0>
  const work_group_static &operator=(const T &value) const noexcept {
    storage_ = value;
    return *this;
  }

private:
  mutable T storage_;
};

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
