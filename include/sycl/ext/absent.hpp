// The first names that a program uses of the extensions that falx lacks, so that the error says
// which.
#pragma once

#include <sycl/detail/unsupported.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext {

#define FALX_CLASS(extension, name)                                                                \
  class FALX_LACKS_EXTENSION(extension) name {};
#define FALX_TEMPLATE(extension, name, ...) template <__VA_ARGS__> FALX_CLASS(extension, name)
#define FALX_FUNCTION(extension, name)                                                             \
  template <class... Args> FALX_LACKS_EXTENSION(extension) void name(Args &&...);                  \
  template <auto First, class... Args> FALX_LACKS_EXTENSION(extension) void name(Args &&...);

namespace oneapi {
FALX_TEMPLATE("oneapi_accessor_properties", accessor_property_list, class...)
FALX_TEMPLATE("oneapi_weak_object", weak_object, class)

namespace experimental {
FALX_TEMPLATE("oneapi_annotated_arg", annotated_arg, class, class...)
FALX_TEMPLATE("oneapi_annotated_ptr", annotated_ptr, class, class...)
FALX_FUNCTION("oneapi_async_memory_alloc", async_malloc)
FALX_FUNCTION("oneapi_auto_local_range", auto_range)
FALX_CLASS("oneapi_bindless_images", image_descriptor)
FALX_CLASS("oneapi_bindless_images", image_mem)
FALX_CLASS("oneapi_bindless_images", sampled_image_handle)
FALX_CLASS("oneapi_bindless_images", unsampled_image_handle)
FALX_FUNCTION("oneapi_group_sort", joint_sort)
FALX_FUNCTION("oneapi_group_sort", sort_over_group)
FALX_FUNCTION("oneapi_kernel_compiler", create_kernel_bundle_from_source)
FALX_TEMPLATE("oneapi_root_group", root_group, int)
FALX_LACKS_EXTENSION("oneapi_root_group") inline constexpr int use_root_sync = 0;
FALX_CLASS("oneapi_virtual_mem", physical_mem)
FALX_FUNCTION("oneapi_virtual_mem", reserve_virtual_mem)
} // namespace experimental
} // namespace oneapi

namespace intel {
FALX_TEMPLATE("intel_dataflow_pipes", pipe, class, class, auto...)
namespace esimd {
FALX_TEMPLATE("intel_esimd beyond its arithmetic", simd_mask, int)
FALX_FUNCTION("intel_esimd beyond its arithmetic", gather)
FALX_FUNCTION("intel_esimd beyond its arithmetic", scatter)
FALX_FUNCTION("intel_esimd beyond its arithmetic", slm_init)
} // namespace esimd
} // namespace intel

#undef FALX_FUNCTION
#undef FALX_TEMPLATE
#undef FALX_CLASS

} // namespace ext
} // namespace _V1
} // namespace sycl
