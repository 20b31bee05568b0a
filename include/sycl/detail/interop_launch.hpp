// Launches of a `sycl::kernel`, as overloads of those for kernel functions, and its arguments.
#pragma once

#include <memory>
#include <type_traits>

#include <sycl/backend_traits.hpp>
#include <sycl/detail/accessor_storage.hpp>
#include <sycl/kernel.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <int Dims> std::true_type is_buffer_accessor(const buffer_storage<Dims> *);
std::false_type is_buffer_accessor(...);
template <int Dims> std::true_type is_local_accessor(const local_storage<Dims> *);
std::false_type is_local_accessor(...);

template <class T> void set_argument(submission &to, int index, const T &value) {
  const auto set = [&](falx_argument kind, const void *what, std::size_t size) {
    to.check(falx_group_set_argument(to.group(), index, kind, what, size));
  };
  if constexpr (decltype(detail::is_buffer_accessor(std::addressof(value)))::value ||
                is_image_accessor<T>) {
    set(FALX_ARGUMENT_ACCESSOR, handle_of(value), 0);
  } else if constexpr (decltype(detail::is_local_accessor(std::addressof(value)))::value) {
    set(FALX_ARGUMENT_LOCAL, nullptr, value.byte_size());
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    set(FALX_ARGUMENT_POINTER, value, 0);
  } else {
    static_assert(std::is_trivially_copyable_v<T>,
                  "a kernel argument is an accessor, a pointer or a trivially copyable value");
    set(FALX_ARGUMENT_BYTES, std::addressof(value), sizeof(T));
  }
}

template <int Dims>
void launch_object(submission &to, const kernel &object, const falx_launch &shape, bool has_groups,
                   const id<Dims> &offset) {
  std::size_t first[3] = {};
  for (int d = 0; d < Dims; ++d) first[Dims - 1 - d] = offset[d];
  to.check(falx_group_launch_kernel(to.group(), handles::of(object), Dims, first, shape.global,
                                    has_groups ? shape.local : nullptr));
}

template <class Name> void launch_single(submission &to, const kernel &object) {
  launch_object(to, object, shape_of(nd_range<1>(1, 1)), true, id<1>());
}

template <class Name, int Dims>
void launch_parallel(submission &to, const range<Dims> &space, const kernel &object) {
  launch_object(to, object, shape_of(space), false, id<Dims>());
}

template <class Name, int Dims>
void launch_parallel(submission &to, const range<Dims> &space, const id<Dims> &offset,
                     const kernel &object) {
  launch_object(to, object, shape_of(space), false, offset);
}

template <class Name, int Dims>
void launch_parallel(submission &to, const nd_range<Dims> &space, const kernel &object) {
  launch_object(to, object, shape_of(space), true, space.get_offset());
}

} // namespace detail
} // namespace _V1
} // namespace sycl
