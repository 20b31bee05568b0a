// The information descriptors. The runtime answers by a descriptor's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <sycl/aspect.hpp>
#include <sycl/memory_model.hpp>
#include <sycl/range.hpp>

namespace sycl {
inline namespace _V1 {

class context;
class device;
class event;
class kernel_id;
class platform;
class queue;

namespace info {

enum class device_type { cpu, gpu, accelerator, custom, automatic, host, all };
enum class partition_property {
  no_partition,
  partition_equally,
  partition_by_counts,
  partition_by_affinity_domain
};
enum class partition_affinity_domain {
  not_applicable,
  numa,
  L4_cache,
  L3_cache,
  L2_cache,
  L1_cache,
  next_partitionable
};
enum class local_mem_type { none, local, global };
enum class fp_config {
  denorm,
  inf_nan,
  round_to_nearest,
  round_to_zero,
  round_to_inf,
  fma,
  correctly_rounded_divide_sqrt,
  soft_float
};
enum class global_mem_cache_type { none, read_only, read_write };
enum class execution_capability { exec_kernel, exec_native_kernel };
enum class event_command_status { submitted, running, complete, ext_oneapi_unknown };

// `subject` is the class that answers, which each namespace below names.
#define FALX_DESCRIPTOR(attribute, name, ...)                                                      \
  struct attribute name {                                                                          \
    using return_type = __VA_ARGS__;                                                               \
    using describes = subject;                                                                     \
    static constexpr const char *key = #name;                                                      \
  };
#define FALX_INFO(...) FALX_DESCRIPTOR(, __VA_ARGS__)
#define FALX_OLD_INFO(...)                                                                         \
  FALX_DESCRIPTOR(FALX_DEPRECATED("SYCL 2020 deprecates this query"), __VA_ARGS__)
#define FALX_ATOMIC_INFO                                                                           \
  FALX_INFO(atomic_memory_order_capabilities, std::vector<memory_order>)                           \
  FALX_INFO(atomic_fence_order_capabilities, std::vector<memory_order>)                            \
  FALX_INFO(atomic_memory_scope_capabilities, std::vector<memory_scope>)                           \
  FALX_INFO(atomic_fence_scope_capabilities, std::vector<memory_scope>)
#define FALX_WIDTH_INFO(type)                                                                      \
  FALX_INFO(preferred_vector_width_##type, std::uint32_t)                                          \
  FALX_INFO(native_vector_width_##type, std::uint32_t)

namespace platform {
using subject = sycl::platform;
FALX_INFO(name, std::string)
FALX_INFO(vendor, std::string)
FALX_INFO(version, std::string)
FALX_INFO(profile, std::string)
FALX_OLD_INFO(extensions, std::vector<std::string>)
} // namespace platform

namespace context {
using subject = sycl::context;
FALX_INFO(platform, sycl::platform)
FALX_INFO(devices, std::vector<sycl::device>)
FALX_ATOMIC_INFO
} // namespace context

namespace queue {
using subject = sycl::queue;
FALX_INFO(context, sycl::context)
FALX_INFO(device, sycl::device)
} // namespace queue

namespace event {
using subject = sycl::event;
FALX_INFO(command_execution_status, event_command_status)
} // namespace event

namespace event_profiling {
struct subject;
#define FALX_MOMENT(name, number)                                                                  \
  struct name {                                                                                    \
    using return_type = std::uint64_t;                                                             \
    using describes = subject;                                                                     \
    static constexpr std::uint32_t moment = number;                                                \
  };
FALX_MOMENT(command_submit, 0)
FALX_MOMENT(command_start, 1)
FALX_MOMENT(command_end, 2)
#undef FALX_MOMENT
} // namespace event_profiling

namespace device {
using subject = sycl::device;

template <int Dimensions = 3> struct max_work_item_sizes {
  using return_type = range<Dimensions>;
  using describes = subject;
  static constexpr const char *key = "max_work_item_sizes";
};

FALX_INFO(device_type, info::device_type)
FALX_INFO(vendor_id, std::uint32_t)
FALX_INFO(max_compute_units, std::uint32_t)
FALX_INFO(max_work_item_dimensions, std::uint32_t)
FALX_INFO(max_work_group_size, std::size_t)
FALX_INFO(max_num_sub_groups, std::uint32_t)
FALX_INFO(sub_group_sizes, std::vector<std::size_t>)
FALX_WIDTH_INFO(char)
FALX_WIDTH_INFO(short)
FALX_WIDTH_INFO(int)
FALX_WIDTH_INFO(long)
FALX_WIDTH_INFO(long_long)
FALX_WIDTH_INFO(float)
FALX_WIDTH_INFO(double)
FALX_WIDTH_INFO(half)
FALX_INFO(max_clock_frequency, std::uint32_t)
FALX_INFO(address_bits, std::uint32_t)
FALX_INFO(max_mem_alloc_size, std::uint64_t)
FALX_OLD_INFO(image_support, bool)
FALX_INFO(max_read_image_args, std::uint32_t)
FALX_INFO(max_write_image_args, std::uint32_t)
FALX_INFO(image2d_max_width, std::size_t)
FALX_INFO(image2d_max_height, std::size_t)
FALX_INFO(image3d_max_width, std::size_t)
FALX_INFO(image3d_max_height, std::size_t)
FALX_INFO(image3d_max_depth, std::size_t)
FALX_INFO(image_max_buffer_size, std::size_t)
FALX_INFO(max_samplers, std::uint32_t)
FALX_INFO(max_parameter_size, std::size_t)
FALX_INFO(mem_base_addr_align, std::uint32_t)
FALX_INFO(half_fp_config, std::vector<fp_config>)
FALX_INFO(single_fp_config, std::vector<fp_config>)
FALX_INFO(double_fp_config, std::vector<fp_config>)
FALX_INFO(global_mem_cache_type, info::global_mem_cache_type)
FALX_INFO(global_mem_cache_line_size, std::uint32_t)
FALX_INFO(global_mem_cache_size, std::uint64_t)
FALX_INFO(global_mem_size, std::uint64_t)
FALX_OLD_INFO(max_constant_buffer_size, std::uint64_t)
FALX_OLD_INFO(max_constant_args, std::uint32_t)
FALX_INFO(local_mem_type, info::local_mem_type)
FALX_INFO(local_mem_size, std::uint64_t)
FALX_INFO(error_correction_support, bool)
FALX_OLD_INFO(host_unified_memory, bool)
FALX_ATOMIC_INFO
FALX_INFO(profiling_timer_resolution, std::size_t)
FALX_OLD_INFO(is_endian_little, bool)
FALX_INFO(is_available, bool)
FALX_OLD_INFO(is_compiler_available, bool)
FALX_OLD_INFO(is_linker_available, bool)
FALX_OLD_INFO(execution_capabilities, std::vector<execution_capability>)
FALX_OLD_INFO(queue_profiling, bool)
FALX_INFO(built_in_kernel_ids, std::vector<kernel_id>)
FALX_OLD_INFO(built_in_kernels, std::vector<std::string>)
FALX_INFO(platform, sycl::platform)
FALX_INFO(name, std::string)
FALX_INFO(vendor, std::string)
FALX_INFO(driver_version, std::string)
FALX_OLD_INFO(profile, std::string)
FALX_INFO(version, std::string)
FALX_INFO(backend_version, std::string)
FALX_INFO(aspects, std::vector<aspect>)
FALX_OLD_INFO(extensions, std::vector<std::string>)
FALX_OLD_INFO(printf_buffer_size, std::size_t)
FALX_OLD_INFO(preferred_interop_user_sync, bool)
FALX_INFO(parent_device, sycl::device)
FALX_INFO(partition_max_sub_devices, std::uint32_t)
FALX_INFO(partition_properties, std::vector<partition_property>)
FALX_INFO(partition_affinity_domains, std::vector<partition_affinity_domain>)
FALX_INFO(partition_type_property, partition_property)
FALX_INFO(partition_type_affinity_domain, partition_affinity_domain)
} // namespace device

#undef FALX_WIDTH_INFO
#undef FALX_ATOMIC_INFO
#undef FALX_OLD_INFO
#undef FALX_INFO
#undef FALX_DESCRIPTOR

} // namespace info
} // namespace _V1
} // namespace sycl
