// sycl::get_native and the sycl::make_* functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <sycl/backend_traits.hpp>
#include <sycl/buffer.hpp>
#include <sycl/kernel.hpp>
#include <sycl/queue.hpp>

namespace sycl {
namespace detail {

template <class T> inline constexpr falx_class class_of = FALX_CLASS_BUFFER;
template <> inline constexpr falx_class class_of<platform> = FALX_CLASS_PLATFORM;
template <> inline constexpr falx_class class_of<device> = FALX_CLASS_DEVICE;
template <> inline constexpr falx_class class_of<context> = FALX_CLASS_CONTEXT;
template <> inline constexpr falx_class class_of<queue> = FALX_CLASS_QUEUE;
template <> inline constexpr falx_class class_of<event> = FALX_CLASS_EVENT;
template <> inline constexpr falx_class class_of<kernel> = FALX_CLASS_KERNEL;

template <class T, backend Backend>
const falx_device *find_device(const backend_input_t<Backend, T> &native) {
  const falx_device *found = nullptr;
  check(falx_native_find_device(std::uint32_t(Backend), class_of<T>, to_number(native), &found));
  return found;
}

template <class Native>
event adopt_events(backend kind, const Native *natives, std::size_t count, const context &owner) {
  std::vector<std::size_t> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = to_number(natives[i]);
  const falx_event *made = nullptr;
  check(falx_native_make_event(std::uint32_t(kind), numbers.data(), count, handles::of(owner),
                               &made));
  return handles::wrap<event>(made);
}

} // namespace detail

template <backend Backend, class T> backend_return_t<Backend, T> get_native(const T &object) {
  if constexpr (detail::is_device_accessor<T>) {
    return object.template get_multi_ptr<access::decorated::no>().get();
  } else {
    const auto get = [&](std::size_t *handles, std::size_t capacity) {
      std::size_t count = 0;
      detail::check(falx_native_get(std::uint32_t(Backend), detail::class_of<T>,
                                    detail::handles::of(object), handles, capacity, &count));
      return count;
    };
    // The number of a buffer's memories can only grow between the two calls.
    std::vector<std::size_t> handles(get(nullptr, 0));
    get(handles.data(), handles.size());
    return detail::from_numbers<backend_return_t<Backend, T>>::of(handles.data(), handles.size());
  }
}

// It compiles, because portable programs ask for it under a test of the back end.
template <backend Backend, bundle_state State>
backend_return_t<Backend, kernel_bundle<State>> get_native(const kernel_bundle<State> &bundle) {
  detail::fail(
      bundle.get_backend() == Backend ? errc::feature_not_supported : errc::backend_mismatch,
      "falx gives out no native programs of a bundle; build one with the back end's own API");
}

template <backend Backend>
platform make_platform(const backend_input_t<Backend, platform> &native) {
  const falx_device *first = detail::find_device<platform, Backend>(native);
  return detail::handles::wrap<platform>(falx_device_platform(first));
}

template <backend Backend> device make_device(const backend_input_t<Backend, device> &native) {
  return detail::handles::wrap<device>(detail::find_device<device, Backend>(native));
}

template <backend Backend>
context make_context(const backend_input_t<Backend, context> &native,
                     const async_handler &handler = {}) {
  detail::context_handle made;
  detail::check(falx_native_make_context(std::uint32_t(Backend), detail::to_number(native),
                                         detail::keep_handler(handler), made.receiver()));
  return detail::handles::wrap<context>(made);
}

template <backend Backend>
queue make_queue(const backend_input_t<Backend, queue> &native, const context &owner,
                 const async_handler &handler = {}) {
  const falx_queue *made = nullptr;
  detail::check(falx_native_make_queue(std::uint32_t(Backend), detail::to_number(native),
                                       detail::handles::of(owner), detail::keep_handler(handler),
                                       &made));
  return detail::handles::wrap<queue>(made);
}

template <backend Backend>
event make_event(const backend_input_t<Backend, event> &native, const context &owner) {
  if constexpr (std::is_pointer_v<backend_input_t<Backend, event>>)
    return detail::adopt_events(Backend, &native, 1, owner);
  else
    return detail::adopt_events(Backend, native.data(), native.size(), owner);
}

// DPC++ takes one OpenCL event in place of a list.
template <backend Backend, std::enable_if_t<Backend == backend::opencl, int> = 0>
event make_event(_cl_event *native, const context &owner) {
  return detail::adopt_events(Backend, &native, 1, owner);
}

template <backend Backend, class T, int Dimensions = 1,
          class AllocatorT = buffer_allocator<std::remove_const_t<T>>>
buffer<T, Dimensions, AllocatorT>
make_buffer(const backend_input_t<Backend, buffer<T, Dimensions, AllocatorT>> &native,
            const context &owner, const event &available = {}) {
  static_assert(Dimensions == 1, "native memory makes a one-dimensional buffer; reinterpret that");
  detail::buffer_handle made;
  std::size_t count = 0;
  detail::check(falx_native_make_buffer(std::uint32_t(Backend), detail::to_number(native),
                                        detail::handles::of(owner), sizeof(T), alignof(T),
                                        detail::handles::of(available), made.receiver(), &count));
  return detail::handles::wrap<buffer<T, Dimensions, AllocatorT>>(made, count);
}

template <backend Backend>
kernel make_kernel(const backend_input_t<Backend, kernel> &native, const context &owner) {
  const falx_kernel *made = nullptr;
  detail::check(falx_native_make_kernel(std::uint32_t(Backend), detail::to_number(native),
                                        detail::handles::of(owner), &made));
  return detail::handles::wrap<kernel>(made);
}

} // namespace sycl
