// sycl::get_native and the sycl::make_* functions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <sycl/backend_traits.hpp>
#include <sycl/buffer.hpp>
#include <sycl/image.hpp>
#include <sycl/kernel.hpp>
#include <sycl/queue.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T> inline constexpr falx_class class_of = FALX_CLASS_BUFFER;
template <> inline constexpr falx_class class_of<platform> = FALX_CLASS_PLATFORM;
template <> inline constexpr falx_class class_of<device> = FALX_CLASS_DEVICE;
template <> inline constexpr falx_class class_of<context> = FALX_CLASS_CONTEXT;
template <> inline constexpr falx_class class_of<queue> = FALX_CLASS_QUEUE;
template <> inline constexpr falx_class class_of<event> = FALX_CLASS_EVENT;
template <> inline constexpr falx_class class_of<kernel> = FALX_CLASS_KERNEL;
template <bundle_state State>
inline constexpr falx_class class_of<kernel_bundle<State>> = FALX_CLASS_BUNDLE;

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

template <bundle_state State, class Native>
kernel_bundle<State> adopt_bundle(backend kind, const context &owner,
                                  const std::vector<device> &devices,
                                  const std::vector<Native> &natives) {
  std::vector<std::size_t> numbers;
  for (Native each : natives) numbers.push_back(to_number(each));
  const falx_bundle_desc desc{handles::of(owner),
                              static_cast<falx_bundle_state>(State),
                              true,
                              handles_at<falx_device>(devices.data()),
                              devices.size(),
                              nullptr,
                              0};
  const falx_bundle *made = nullptr;
  check(falx_native_make_bundle(std::uint32_t(kind), &desc, std::is_same_v<Native, _cl_kernel *>,
                                numbers.data(), numbers.size(), &made),
        desc.context);
  return handles::wrap<kernel_bundle<State>>(made);
}

template <class Image, int Dims>
Image adopt_image(backend kind, std::size_t native, const context &owner, image_sampler sampler,
                  const event &available) {
  buffer_handle made;
  falx_image_layout layout;
  check(falx_native_make_image(std::uint32_t(kind), native, handles::of(owner), Dims,
                               handles::of(available), made.receiver(), &layout));
  return handles::wrap<Image>(made, layout, sampler);
}

} // namespace detail

template <backend Backend, class T> backend_return_t<Backend, T> get_native(const T &object) {
  if constexpr (detail::is_device_accessor<T>) {
    return object.template get_multi_ptr<access::decorated::no>().get();
  } else if constexpr (detail::is_image<T>) {
    return sycl::get_native<Backend>(bytes_of(object));
  } else {
    const auto get = [&](std::size_t *handles, std::size_t capacity) {
      std::size_t count = 0;
      detail::check(falx_native_get(std::uint32_t(Backend), detail::class_of<T>,
                                    detail::handles::of(object), handles, capacity, &count));
      return count;
    };
    if constexpr (std::is_scalar_v<backend_return_t<Backend, T>>) {
      std::size_t handle = 0;
      const std::size_t count = get(&handle, 1);
      return detail::from_numbers<backend_return_t<Backend, T>>::of(&handle, count);
    }
    // The number of a buffer's memories can only grow between the two calls.
    std::vector<std::size_t> handles(get(nullptr, 0));
    get(handles.data(), handles.size());
    return detail::from_numbers<backend_return_t<Backend, T>>::of(handles.data(), handles.size());
  }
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

template <backend Backend, int Dimensions = 1, class AllocatorT = image_allocator>
sampled_image<Dimensions, AllocatorT>
make_sampled_image(const backend_input_t<Backend, sampled_image<Dimensions, AllocatorT>> &native,
                   const context &owner, image_sampler sampler, const event &available = {}) {
  return detail::adopt_image<sampled_image<Dimensions, AllocatorT>, Dimensions>(
      Backend, detail::to_number(native), owner, sampler, available);
}

template <backend Backend, int Dimensions = 1, class AllocatorT = image_allocator>
unsampled_image<Dimensions, AllocatorT> make_unsampled_image(
    const backend_input_t<Backend, unsampled_image<Dimensions, AllocatorT>> &native,
    const context &owner, const event &available = {}) {
  return detail::adopt_image<unsampled_image<Dimensions, AllocatorT>, Dimensions>(
      Backend, detail::to_number(native), owner, {}, available);
}

template <backend Backend, bundle_state State>
kernel_bundle<State>
make_kernel_bundle(const backend_input_t<Backend, kernel_bundle<State>> &native,
                   const context &owner) {
  try {
    return detail::adopt_bundle<State>(Backend, owner, owner.get_devices(), std::vector{native});
  } catch (const exception &error) {
    // The specification gives this function another code than `build` and `create_bundle`.
    if (error.code() == errc::build) throw exception(owner, errc::invalid, error.what());
    throw;
  }
}

template <backend Backend>
kernel make_kernel(const backend_input_t<Backend, kernel> &native, const context &owner) {
  const falx_kernel *made = nullptr;
  detail::check(falx_native_make_kernel(std::uint32_t(Backend), detail::to_number(native),
                                        detail::handles::of(owner), &made));
  return detail::handles::wrap<kernel>(made);
}

} // namespace _V1
} // namespace sycl
