// sycl::interop_handle, which a host task may take. What it gives is lent until the task ends.
#pragma once

#include <cstdint>

#include <sycl/backend_traits.hpp>

namespace sycl {
inline namespace _V1 {

class interop_handle {
  template <class Accessor>
  using memory_of = std::conditional_t<detail::is_image_accessor<Accessor>, detail::any_image,
                                       detail::buffer_base>;

public:
  interop_handle() = delete;

  backend get_backend() const noexcept { return backend_; }

  template <backend Backend, class Accessor>
  backend_return_t<Backend, memory_of<Accessor>> get_native_mem(const Accessor &accessor) const {
    return native<Backend, memory_of<Accessor>>(FALX_CLASS_BUFFER, handle_of(accessor));
  }
  template <backend Backend> backend_return_t<Backend, queue> get_native_queue() const {
    return native<Backend, queue>(FALX_CLASS_QUEUE);
  }
  template <backend Backend> backend_return_t<Backend, device> get_native_device() const {
    return native<Backend, device>(FALX_CLASS_DEVICE);
  }
  template <backend Backend> backend_return_t<Backend, context> get_native_context() const {
    return native<Backend, context>(FALX_CLASS_CONTEXT);
  }

private:
  friend detail::handles;
  interop_handle(detail::handles, backend kind, std::uint32_t ticket)
      : backend_(kind), ticket_(ticket) {}

  template <backend Backend, class T>
  backend_return_t<Backend, T> native(falx_class kind,
                                      const falx_accessor *accessor = nullptr) const {
    std::size_t handle = 0;
    detail::check(falx_native_in_task(std::uint32_t(Backend), std::uint32_t(backend_), ticket_,
                                      kind, accessor, &handle));
    return detail::from_numbers<backend_return_t<Backend, T>>::of(&handle, 1);
  }

  backend backend_;
  std::uint32_t ticket_;
};

} // namespace _V1
} // namespace sycl
