// sycl::interop_handle, which a host task may take. It gives no native objects.
#pragma once

#include <sycl/backend.hpp>
#include <sycl/detail/handle.hpp>
#include <sycl/detail/unsupported.hpp>

namespace sycl {

class interop_handle {
public:
  interop_handle() = delete;

  backend get_backend() const noexcept { return backend_; }

  template <backend, class Accessor> FALX_NO_INTEROP void *get_native_mem(const Accessor &) const;
  template <backend> FALX_NO_INTEROP void *get_native_queue() const;
  template <backend> FALX_NO_INTEROP void *get_native_device() const;
  template <backend> FALX_NO_INTEROP void *get_native_context() const;

private:
  friend detail::handles;
  interop_handle(detail::handles, backend kind) : backend_(kind) {}

  backend backend_;
};

} // namespace sycl
