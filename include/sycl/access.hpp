// The enumerations and tags that describe an access to memory.
#pragma once

#include <sycl/khr/split_headers/version.hpp>

namespace sycl {
inline namespace _V1 {

enum class access_mode {
  read,
  write,
  read_write,
  discard_write FALX_DEPRECATED("use write with no_init"),
  discard_read_write FALX_DEPRECATED("use read_write with no_init"),
  atomic FALX_DEPRECATED("use atomic_ref")
};

enum class target {
  device,
  host_task,
  constant_buffer FALX_DEPRECATED("use target::device"),
  local FALX_DEPRECATED("use local_accessor"),
  host_buffer FALX_DEPRECATED("use host_accessor"),
  image,
  host_image,
  image_array,
  global_buffer FALX_DEPRECATED("use target::device") = device
};

namespace access {

using mode = access_mode;
using sycl::target;

enum class placeholder { false_t, true_t };
enum class address_space {
  global_space,
  local_space,
  constant_space FALX_DEPRECATED("use global_space"),
  private_space,
  generic_space,
  ext_intel_global_device_space,
  ext_intel_global_host_space
};
enum class decorated { no, yes, legacy };
enum class fence_space { local_space, global_space, global_and_local };

} // namespace access

using addrspace = access::address_space;
inline constexpr addrspace addrspace_global = addrspace::global_space;
inline constexpr addrspace addrspace_local = addrspace::local_space;
inline constexpr addrspace addrspace_private = addrspace::private_space;
inline constexpr addrspace addrspace_generic = addrspace::generic_space;

template <access_mode Mode> struct mode_tag_t {
  explicit mode_tag_t() = default;
};
template <access_mode Mode, target Target> struct mode_target_tag_t {
  explicit mode_target_tag_t() = default;
};

inline constexpr mode_tag_t<access_mode::read> read_only{};
inline constexpr mode_tag_t<access_mode::write> write_only{};
inline constexpr mode_tag_t<access_mode::read_write> read_write{};
inline constexpr mode_target_tag_t<access_mode::read, target::host_task> read_only_host_task{};
inline constexpr mode_target_tag_t<access_mode::write, target::host_task> write_only_host_task{};
inline constexpr mode_target_tag_t<access_mode::read_write, target::host_task>
    read_write_host_task{};

// The definitions give the default arguments.
template <class DataT, int Dimensions, access_mode AccessMode, target AccessTarget,
          access::placeholder IsPlaceholder>
class accessor;
template <class DataT, int Dimensions> class local_accessor;

} // namespace _V1
} // namespace sycl
