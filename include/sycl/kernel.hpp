// sycl::kernel, which stands for a kernel of a bundle, or one built with a back end's own API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <sycl/context.hpp>
#include <sycl/device_image.hpp>

namespace sycl {
inline namespace _V1 {

class kernel;

namespace info {

#define FALX_INFO(name, Subject, ...)                                                              \
  struct name {                                                                                    \
    using return_type = __VA_ARGS__;                                                               \
    using describes = Subject;                                                                     \
    static constexpr const char *key = #name;                                                      \
  };

namespace kernel {
FALX_INFO(num_args, sycl::kernel, std::uint32_t)
FALX_INFO(attributes, sycl::kernel, std::string)
FALX_INFO(function_name, sycl::kernel, std::string)
} // namespace kernel

namespace kernel_device_specific {
struct subject;
FALX_INFO(global_work_size, subject, range<3>)
FALX_INFO(work_group_size, subject, std::size_t)
FALX_INFO(compile_work_group_size, subject, range<3>)
FALX_INFO(preferred_work_group_size_multiple, subject, std::size_t)
FALX_INFO(private_mem_size, subject, std::size_t)
FALX_INFO(max_num_sub_groups, subject, std::uint32_t)
FALX_INFO(compile_num_sub_groups, subject, std::uint32_t)
FALX_INFO(max_sub_group_size, subject, std::uint32_t)
FALX_INFO(compile_sub_group_size, subject, std::uint32_t)
} // namespace kernel_device_specific

#undef FALX_INFO

} // namespace info

class kernel {
public:
  kernel() = delete;

  backend get_backend() const noexcept { return get_context().get_backend(); }
  context get_context() const {
    return detail::handles::wrap<context>(falx_kernel_context(handle_));
  }
  template <bundle_state State = bundle_state::executable>
  kernel_bundle<State> get_kernel_bundle() const {
    const falx_bundle *owner = nullptr;
    detail::check(falx_kernel_bundle(handle_, &owner));
    return detail::handles::wrap<kernel_bundle<State>>(owner);
  }

  template <class Param> typename Param::return_type get_info() const FALX_DESCRIPTOR_OF(kernel) {
    return query<Param>(nullptr);
  }
  FALX_BACKEND_INFO(kernel);
  template <class Param>
  typename Param::return_type get_info(const device &where) const
      FALX_DESCRIPTOR_OF(info::kernel_device_specific::subject) {
    return query<Param>(detail::handles::of(where));
  }

  template <class Param, class... Args>
  typename Param::return_type ext_oneapi_get_info(const queue &q, const Args &...args) const {
    return Param::of(*this, q, args...);
  }

  FALX_COMPARE_BY_HANDLE(kernel);

private:
  using handle = detail::counted<falx_kernel, falx_kernel_retain, falx_kernel_release>;

  kernel(detail::handles, const falx_kernel *given) : handle_(handle::adopt(given)) {}

  template <class Param> typename Param::return_type query(const falx_device *where) const {
    falx_info answer;
    detail::check(falx_kernel_info(handle_, where, Param::key, &answer));
    return detail::answer<typename Param::return_type>::from(answer);
  }

  handle handle_;
};

} // namespace _V1
} // namespace sycl

FALX_HASH_BY_HANDLE(sycl::kernel);
