// sycl::platform.
#pragma once

#include <string>
#include <vector>

#include <sycl/device_selector.hpp>

namespace sycl {
inline namespace _V1 {

class platform {
public:
  platform() : platform(default_selector_v) {}
  template <class DeviceSelector, detail::if_selector<DeviceSelector> = 0>
  explicit platform(const DeviceSelector &selector)
      : handle_(falx_device_platform(detail::select_device(selector))) {}

  static std::vector<platform> get_platforms() {
    return detail::list<platform, falx_platform>(
        [](const falx_platform **found, std::size_t capacity) {
          std::size_t count = 0;
          detail::check(falx_platforms(found, capacity, &count));
          return count;
        });
  }

  backend get_backend() const noexcept {
    return static_cast<backend>(falx_platform_backend(handle_));
  }

  std::vector<device> get_devices(info::device_type type = info::device_type::all) const {
    return detail::list_devices(handle_, type);
  }

  inline context khr_get_default_context() const;
  inline context ext_oneapi_get_default_context() const;

  bool has(aspect wanted) const {
    for (const device &each : get_devices())
      if (!each.has(wanted)) return false;
    return true;
  }

  FALX_DEPRECATED("use has") bool has_extension(const std::string &extension) const {
    falx_info answer;
    detail::check(falx_platform_info(handle_, info::platform::extensions::key, &answer));
    return detail::lists_word(answer.text, extension);
  }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(platform) {
    return detail::query<Param>(falx_platform_info, handle_);
  }
  FALX_BACKEND_INFO(platform);

  FALX_COMPARE_BY_HANDLE(platform);

private:
  platform(detail::handles, const falx_platform *handle) : handle_(handle) {}

  const falx_platform *handle_;
};

inline platform device::get_platform() const { return get_info<info::device::platform>(); }

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::platform);
