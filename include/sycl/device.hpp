// sycl::device.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include <sycl/backend.hpp>
#include <sycl/detail/query.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

// The types of `default_selector_v` and its kin, and of `aspect_selector(...)`. The runtime
// applies them itself, so that it opens only the back ends that could win.
struct standard_selector;
struct aspect_filter;

template <class Selector>
using if_selector =
    std::enable_if_t<std::is_invocable_r_v<int, const Selector &, const device &>, int>;

inline const falx_device *select_device(const standard_selector &selector);
inline const falx_device *select_device(const aspect_filter &selector);
template <class Selector> const falx_device *select_device(const Selector &selector);

inline std::vector<device> list_devices(const falx_platform *owner, info::device_type type);

} // namespace detail

class device {
public:
  device() { detail::check(falx_device_select(FALX_SELECT_DEFAULT, 0, 0, &handle_)); }
  template <class DeviceSelector, detail::if_selector<DeviceSelector> = 0>
  explicit device(const DeviceSelector &selector) : handle_(detail::select_device(selector)) {}

  static std::vector<device> get_devices(info::device_type type = info::device_type::all) {
    return detail::list_devices(nullptr, type);
  }

  backend get_backend() const noexcept {
    return static_cast<backend>(falx_platform_backend(falx_device_platform(handle_)));
  }
  inline platform get_platform() const;

  bool has(aspect wanted) const {
    return falx_device_aspects(handle_) & detail::aspect_bit(wanted);
  }
  bool is_cpu() const { return has(aspect::cpu); }
  bool is_gpu() const { return has(aspect::gpu); }
  bool is_accelerator() const { return has(aspect::accelerator); }
  bool is_host() const { return false; }

  FALX_DEPRECATED("use has") bool has_extension(const std::string &extension) const {
    falx_info answer;
    detail::check(falx_device_info(handle_, info::device::extensions::key, &answer));
    return detail::lists_word(answer.text, extension);
  }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(device) {
    using result = typename Param::return_type;
    if constexpr (detail::needs_aspect<Param>)
      if (!has(Param::needs)) detail::fail(errc::feature_not_supported, Param::refusal);
    if constexpr (std::is_same_v<Param, ext::intel::info::device::free_memory>)
      return free_memory();
    else if constexpr (std::is_same_v<Param, info::device::platform>)
      return detail::handles::wrap<result>(falx_device_platform(handle_));
    else if constexpr (std::is_same_v<Param, info::device::built_in_kernel_ids>)
      return {};
    else if constexpr (std::is_same_v<Param, info::device::parent_device>)
      detail::fail(errc::invalid, "the device has no parent, because it is not a sub-device");
    else if constexpr (!detail::has_key<Param>)
      return Param::of(*this);
    else
      return detail::query<Param>(falx_device_info, handle_);
  }
  FALX_BACKEND_INFO(device);

#define FALX_PARTITION(kind, Argument)                                                             \
  template <info::partition_property Prop,                                                         \
            std::enable_if_t<Prop == info::partition_property::kind, int> = 0>                     \
  std::vector<device> create_sub_devices(Argument) const {                                         \
    detail::fail(errc::feature_not_supported,                                                      \
                 "the device cannot be partitioned; see info::device::partition_properties");      \
  }
  FALX_PARTITION(partition_equally, std::size_t)
  FALX_PARTITION(partition_by_counts, const std::vector<std::size_t> &)
  FALX_PARTITION(partition_by_affinity_domain, info::partition_affinity_domain)
#undef FALX_PARTITION

  // `wanted` is an `architecture` or an `arch_category`.
  template <class Wanted> bool ext_oneapi_architecture_is(Wanted wanted) const {
    return detail::matches(get_info<ext::oneapi::experimental::info::device::architecture>(),
                           wanted);
  }

  bool ext_oneapi_can_access_peer(
      const device &peer,
      ext::oneapi::peer_access how = ext::oneapi::peer_access::access_supported) const {
    bool can = false;
    detail::check(falx_device_can_access_peer(handle_, peer.handle_,
                                              how == decltype(how)::atomics_supported, &can));
    return can;
  }
  void ext_oneapi_enable_peer_access(const device &peer) const {
    detail::check(falx_device_set_peer_access(handle_, peer.handle_, true));
  }
  void ext_oneapi_disable_peer_access(const device &peer) const {
    detail::check(falx_device_set_peer_access(handle_, peer.handle_, false));
  }

  FALX_COMPARE_BY_HANDLE(device);

private:
  device(detail::handles, const falx_device *handle) : handle_(handle) {}

  std::uint64_t free_memory() const {
    std::uint64_t bytes = 0;
    detail::check(falx_device_free_memory(handle_, &bytes));
    return bytes;
  }

  const falx_device *handle_ = nullptr;
};

inline std::vector<device> detail::list_devices(const falx_platform *owner,
                                                info::device_type type) {
  return list<device, falx_device>([=](const falx_device **found, std::size_t capacity) {
    std::size_t count = 0;
    check(falx_devices(owner, static_cast<std::uint32_t>(type), found, capacity, &count));
    return count;
  });
}

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::device);
