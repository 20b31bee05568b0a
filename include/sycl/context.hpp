// sycl::context.
#pragma once

#include <type_traits>
#include <vector>

#include <sycl/platform.hpp>
#include <sycl/property_list.hpp>

namespace sycl {
inline namespace _V1 {

class context {
public:
  explicit context(const property_list & = {}) : context(device()) {}
  explicit context(const async_handler &handler, const property_list & = {})
      : context(device(), handler) {}

  explicit context(const device &only, const property_list & = {})
      : context(only, async_handler()) {}
  explicit context(const device &only, const async_handler &handler, const property_list & = {}) {
    create(&detail::handles::of(only), 1, handler);
  }

  explicit context(const platform &owner, const property_list & = {})
      : context(owner.get_devices()) {}
  explicit context(const platform &owner, const async_handler &handler, const property_list & = {})
      : context(owner.get_devices(), handler) {}

  explicit context(const std::vector<device> &devices, const property_list & = {})
      : context(devices, async_handler()) {}
  explicit context(const std::vector<device> &devices, const async_handler &handler,
                   const property_list & = {}) {
    std::vector<const falx_device *> members(devices.size());
    for (std::size_t i = 0; i < devices.size(); ++i) members[i] = detail::handles::of(devices[i]);
    create(members.data(), members.size(), handler);
  }

  backend get_backend() const noexcept { return first_device().get_backend(); }
  platform get_platform() const { return first_device().get_platform(); }

  std::vector<device> get_devices() const {
    return detail::list<device, falx_device>([&](const falx_device **found, std::size_t capacity) {
      return falx_context_devices(handle_, found, capacity);
    });
  }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(context) {
    if constexpr (std::is_same_v<Param, info::context::platform>)
      return get_platform();
    else if constexpr (std::is_same_v<Param, info::context::devices>)
      return get_devices();
    else
      return detail::query<Param>(falx_context_info, handle_);
  }
  FALX_BACKEND_INFO(context);

  FALX_PROPERTY_QUERIES(property_list());
  FALX_COMPARE_BY_HANDLE(context);

private:
  context(detail::handles, const falx_context *handle)
      : handle_(detail::context_handle::share(handle)) {}

  void create(const falx_device *const *devices, std::size_t count, const async_handler &handler) {
    detail::check(
        falx_context_create(devices, count, detail::keep_handler(handler), handle_.receiver()));
  }

  device first_device() const noexcept {
    const falx_device *first = nullptr;
    falx_context_devices(handle_, &first, 1);
    return detail::handles::wrap<device>(first);
  }

  detail::context_handle handle_;
};

inline context platform::khr_get_default_context() const {
  return detail::handles::wrap<context>(falx_context_default(handle_));
}

inline context platform::ext_oneapi_get_default_context() const {
  return khr_get_default_context();
}

inline property::buffer::context_bound::context_bound(const context &bound)
    : handle_(detail::handles::of(bound)) {}

inline context property::buffer::context_bound::get_context() const {
  return detail::handles::wrap<context>(handle_);
}

} // namespace _V1

inline void exception::set_context(const context &owner) { context_ = detail::handles::of(owner); }

inline context exception::get_context() const {
  if (!has_context())
    detail::fail(errc::invalid, "the exception has no context; test has_context first");
  return detail::handles::wrap<context>(context_);
}

} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::context);
