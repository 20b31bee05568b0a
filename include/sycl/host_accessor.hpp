// sycl::host_accessor.
#pragma once

#include <type_traits>
#include <utility>

#include <sycl/detail/buffer_accessor.hpp>

namespace sycl {
inline namespace _V1 {

template <class DataT, int Dimensions = 1, access_mode AccessMode = detail::default_mode<DataT>>
class host_accessor
    : public detail::buffer_accessor<DataT, Dimensions, AccessMode, target::host_buffer> {
  using base = detail::buffer_accessor<DataT, Dimensions, AccessMode, target::host_buffer>;

public:
  using typename base::value_type;

  using base::base;
  host_accessor() = default;

  template <class T, access_mode Mode,
            std::enable_if_t<detail::access_converts<T, Mode, DataT, AccessMode>, int> = 0>
  host_accessor(const host_accessor<T, Dimensions, Mode> &other) : base(other) {}

  FALX_SCALAR_ASSIGNMENT(host_accessor, AccessMode != access_mode::read);

  void swap(host_accessor &other) { std::swap(*this, other); }

  // The start of the buffer, whatever the accessor's offset.
  value_type *get_pointer() const noexcept { return static_cast<value_type *>(this->memory()); }
};

#define FALX_GUIDES(...)                                                                           \
  template <class T, int Dims, class A>                                                            \
  host_accessor(__VA_ARGS__, const property_list & = {}) -> host_accessor<T, Dims>;                \
  template <class T, int Dims, class A, access_mode Mode>                                          \
  host_accessor(__VA_ARGS__, mode_tag_t<Mode>, const property_list & = {})                         \
      -> host_accessor<T, Dims, Mode>;
FALX_FOR_EACH_ACCESSOR_SIGNATURE(FALX_GUIDES)
#undef FALX_GUIDES

} // namespace _V1
} // namespace sycl

template <class T, int Dims, sycl::access_mode Mode>
struct std::hash<sycl::host_accessor<T, Dims, Mode>> : sycl::detail::hash_buffer_accessor {};
