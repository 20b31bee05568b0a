// The native types of each back end. They are declared as their own headers declare them, so that
// those headers are not needed.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include <sycl/access.hpp>
#include <sycl/detail/errors.hpp>
#include <sycl/device_image.hpp>

struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_event;
struct _cl_mem;
struct _cl_kernel;
struct _cl_program;

struct CUctx_st;
struct CUstream_st;
struct CUevent_st;

namespace sycl {
inline namespace _V1 {

class context;
class device;
class event;
class kernel;
class platform;
class queue;

namespace detail {

namespace bases {
class buffer_base;
// The bases of every image, and of every accessor to one.
struct any_image {};
struct any_image_accessor {};
} // namespace bases
using bases::any_image, bases::any_image_accessor, bases::buffer_base;

template <class T> inline constexpr bool is_image = std::is_base_of_v<any_image, T>;
template <class T>
inline constexpr bool is_image_accessor = std::is_base_of_v<any_image_accessor, T>;

template <class Input, class Return = Input> struct native_types {
  using input = Input;
  using result = Return;
};

template <backend Backend, class T> struct native_of {
  static_assert(sizeof(T *) == 0, "falx has no native object for this class on this back end; "
                                  "docs/interop.md lists those of OpenCL and CUDA");
};

#define FALX_NATIVE(name, Class, ...)                                                              \
  template <> struct native_of<backend::name, Class> : native_types<__VA_ARGS__> {}
FALX_NATIVE(opencl, platform, _cl_platform_id *);
FALX_NATIVE(opencl, device, _cl_device_id *);
FALX_NATIVE(opencl, context, _cl_context *);
FALX_NATIVE(opencl, queue, _cl_command_queue *);
FALX_NATIVE(opencl, event, std::vector<_cl_event *>);
FALX_NATIVE(opencl, buffer_base, _cl_mem *, std::vector<_cl_mem *>);
FALX_NATIVE(opencl, any_image, _cl_mem *, std::vector<_cl_mem *>);
FALX_NATIVE(opencl, kernel, _cl_kernel *);
template <bundle_state State>
struct native_of<backend::opencl, kernel_bundle<State>>
    : native_types<_cl_program *, std::vector<_cl_program *>> {};

FALX_NATIVE(ext_falx_cuda, device, int);
FALX_NATIVE(ext_falx_cuda, context, CUctx_st *);
FALX_NATIVE(ext_falx_cuda, queue, CUstream_st *);
FALX_NATIVE(ext_falx_cuda, event, CUevent_st *);
FALX_NATIVE(ext_falx_cuda, buffer_base, unsigned long long);
#undef FALX_NATIVE

// In a kernel, an accessor's native object is a pointer.
template <class T, class = void> inline constexpr bool is_device_accessor = false;
template <class T>
inline constexpr bool
    is_device_accessor<T, std::void_t<typename T::template accessor_ptr<access::decorated::no>>> =
        true;

template <class T>
using family_of = std::conditional_t<std::is_base_of_v<buffer_base, T>, buffer_base,
                                     std::conditional_t<is_image<T>, any_image, T>>;

template <backend Backend, class T, bool = is_device_accessor<T>>
struct native_for : native_of<Backend, family_of<T>> {};
template <backend Backend, class T>
struct native_for<Backend, T, true> : native_types<void, typename T::value_type *> {};

// The runtime passes every native object as a number.
template <class Native> std::size_t to_number(Native native) {
  if constexpr (std::is_pointer_v<Native>)
    return reinterpret_cast<std::size_t>(native);
  else
    return static_cast<std::size_t>(native);
}

template <class Native> struct from_numbers {
  static Native of(const std::size_t *numbers, std::size_t count) {
    if (count == 0)
      fail(errc::invalid, "the buffer has no native memory, because no device has used it yet");
    if constexpr (std::is_pointer_v<Native>)
      return reinterpret_cast<Native>(*numbers);
    else
      return static_cast<Native>(*numbers);
  }
};

template <class Native> struct from_numbers<std::vector<Native>> {
  static std::vector<Native> of(const std::size_t *numbers, std::size_t count) {
    std::vector<Native> natives(count);
    for (std::size_t i = 0; i < count; ++i) natives[i] = from_numbers<Native>::of(numbers + i, 1);
    return natives;
  }
};

} // namespace detail

template <backend Backend> class backend_traits {
public:
  template <class T> using input_type = typename detail::native_for<Backend, T>::input;
  template <class T> using return_type = typename detail::native_for<Backend, T>::result;
};

template <backend Backend, class SyclType>
using backend_input_t = typename backend_traits<Backend>::template input_type<SyclType>;
template <backend Backend, class SyclType>
using backend_return_t = typename backend_traits<Backend>::template return_type<SyclType>;

} // namespace _V1
} // namespace sycl
