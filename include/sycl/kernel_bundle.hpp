// sycl::kernel_bundle, and the functions that find, join, compile and link bundles.
//
// Every function is a template, so that a program without bundles instantiates none of this.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include <sycl/kernel.hpp>
#include <sycl/specialization_id.hpp>

namespace sycl {
inline namespace _V1 {

template <bundle_state State> class kernel_bundle {
  template <bundle_state Own, bundle_state Wanted>
  using if_state = std::enable_if_t<Own == Wanted, int>;

public:
  using device_image_iterator = const device_image<State> *;

  kernel_bundle() = delete;

  bool empty() const noexcept { return falx_bundle_is_empty(handle_); }
  backend get_backend() const noexcept { return get_context().get_backend(); }
  context get_context() const noexcept {
    return detail::handles::wrap<context>(falx_bundle_context(handle_));
  }
  std::vector<device> get_devices() const noexcept {
    return detail::list<device, falx_device>([&](const falx_device **found, std::size_t capacity) {
      return falx_bundle_devices(handle_, found, capacity);
    });
  }

  bool has_kernel(const kernel_id &wanted) const noexcept {
    for (const device_image<State> &image : *this)
      if (image.has_kernel(wanted)) return true;
    return false;
  }
  bool has_kernel(const kernel_id &wanted, const device &where) const noexcept {
    return has_kernel(wanted) &&
           falx_kernel_id_is_compatible(detail::handles::of(wanted), detail::handles::of(where));
  }
  template <class KernelName> bool has_kernel() const noexcept {
    return has_kernel(get_kernel_id<KernelName>());
  }
  template <class KernelName> bool has_kernel(const device &where) const noexcept {
    return has_kernel(get_kernel_id<KernelName>(), where);
  }
  std::vector<kernel_id> get_kernel_ids() const {
    std::vector<kernel_id> ids;
    for (const device_image<State> &image : *this)
      ids.push_back(detail::handles::wrap<kernel_id>(detail::handles::of(image)));
    return ids;
  }

  template <bundle_state Own = State, if_state<Own, bundle_state::executable> = 0>
  kernel get_kernel(const kernel_id &wanted) const {
    const falx_kernel *found = nullptr;
    detail::check(falx_bundle_kernel(handle_, detail::handles::of(wanted), &found));
    return detail::handles::wrap<kernel>(found);
  }
  template <class KernelName, bundle_state Own = State, if_state<Own, bundle_state::executable> = 0>
  kernel get_kernel() const {
    return get_kernel(get_kernel_id<KernelName>());
  }

  bool contains_specialization_constants() const noexcept {
    return falx_bundle_reads_constant(handle_, nullptr);
  }
  bool native_specialization_constant() const noexcept {
    return contains_specialization_constants();
  }
  template <auto &SpecName> bool has_specialization_constant() const noexcept {
    return falx_bundle_reads_constant(handle_, detail::specialization<SpecName>::identity());
  }
  template <auto &SpecName, bundle_state Own = State, if_state<Own, bundle_state::input> = 0>
  void set_specialization_constant(detail::constant_type<SpecName> value) {
    detail::check(falx_bundle_set_constant(handle_, detail::specialization<SpecName>::identity(),
                                           __builtin_addressof(value), sizeof value));
  }
  template <auto &SpecName> detail::constant_type<SpecName> get_specialization_constant() const {
    auto value = detail::specialization<SpecName>::default_value();
    falx_bundle_get_constant(handle_, detail::specialization<SpecName>::identity(),
                             __builtin_addressof(value), sizeof value);
    return value;
  }

  device_image_iterator begin() const {
    return reinterpret_cast<device_image_iterator>(falx_bundle_kernels(handle_));
  }
  device_image_iterator end() const { return begin() + falx_bundle_size(handle_); }

  friend bool operator==(const kernel_bundle &lhs, const kernel_bundle &rhs) noexcept {
    return falx_bundle_equal(lhs.handle_, rhs.handle_);
  }
  friend bool operator!=(const kernel_bundle &lhs, const kernel_bundle &rhs) noexcept {
    return !(lhs == rhs);
  }

private:
  friend detail::handles;
  using handle = detail::counted<falx_bundle, falx_bundle_retain, falx_bundle_release>;

  kernel_bundle(detail::handles, const falx_bundle *given) : handle_(handle::adopt(given)) {}

  handle handle_;
};

namespace detail {

// The handles of objects that are nothing more than a handle each.
template <class Handle, class Object> const Handle *const *handles_at(const Object *first) {
  static_assert(sizeof(Object) == sizeof(Handle *));
  return reinterpret_cast<const Handle *const *>(first);
}

// Asks `falx_bundle_get` or `falx_bundle_exists`. Null `kernels` are all.
template <bundle_state State, class Result, class Devices, class Kernels>
Result ask_for_bundle(falx_error *ask(const falx_bundle_desc *, Result *), const context &owner,
                      const Devices &devices, const Kernels *kernels) {
  const falx_bundle_desc desc{handles::of(owner),
                              static_cast<falx_bundle_state>(State),
                              !kernels,
                              handles_at<falx_device>(devices.data()),
                              devices.size(),
                              kernels ? handles_at<falx_kernel_id>(kernels->data()) : nullptr,
                              kernels ? kernels->size() : 0};
  Result result{};
  check(ask(&desc, &result), desc.context);
  return result;
}

inline constexpr const std::vector<kernel_id> *all_kernels = nullptr;
inline constexpr const std::vector<device> *all_devices = nullptr;

template <bundle_state To, bundle_state From, class Devices>
kernel_bundle<To> combine_bundles(const kernel_bundle<From> *first, std::size_t count,
                                  const Devices *devices) {
  const falx_bundle *made = nullptr;
  check(falx_bundle_combine(handles_at<falx_bundle>(first), count,
                            static_cast<falx_bundle_state>(To), !devices,
                            devices ? handles_at<falx_device>(devices->data()) : nullptr,
                            devices ? devices->size() : 0, &made));
  return handles::wrap<kernel_bundle<To>>(made);
}

template <bundle_state To, class Bundles, class Devices>
kernel_bundle<To> combine_bundles(const Bundles &bundles, const Devices *devices) {
  return detail::combine_bundles<To>(bundles.data(), bundles.size(), devices);
}

template <bundle_state State, class Selector>
using if_image_selector =
    std::enable_if_t<std::is_invocable_v<Selector &, const device_image<State> &>, int>;

} // namespace detail

// Each way of naming the devices and the kernels, for `get_kernel_bundle` and `has_kernel_bundle`.
#define FALX_BUNDLE_QUERY(Result, name, finish, ask)                                               \
  template <bundle_state State>                                                                    \
  Result name(const context &owner, const std::vector<device> &devices) {                          \
    return finish(detail::ask_for_bundle<State>(ask, owner, devices, detail::all_kernels));        \
  }                                                                                                \
  template <bundle_state State>                                                                    \
  Result name(const context &owner, const std::vector<device> &devices,                            \
              const std::vector<kernel_id> &kernels) {                                             \
    return finish(detail::ask_for_bundle<State>(ask, owner, devices, &kernels));                   \
  }                                                                                                \
  template <bundle_state State> Result name(const context &owner) {                                \
    return sycl::name<State>(owner, owner.get_devices());                                          \
  }                                                                                                \
  template <bundle_state State>                                                                    \
  Result name(const context &owner, const std::vector<kernel_id> &kernels) {                       \
    return sycl::name<State>(owner, owner.get_devices(), kernels);                                 \
  }                                                                                                \
  template <class KernelName, bundle_state State>                                                  \
  Result name(const context &owner, const std::vector<device> &devices) {                          \
    return sycl::name<State>(owner, devices, {get_kernel_id<KernelName>()});                       \
  }                                                                                                \
  template <class KernelName, bundle_state State> Result name(const context &owner) {              \
    return sycl::name<KernelName, State>(owner, owner.get_devices());                              \
  }
FALX_BUNDLE_QUERY(kernel_bundle<State>, get_kernel_bundle,
                  detail::handles::wrap<kernel_bundle<State>>, falx_bundle_get)
FALX_BUNDLE_QUERY(bool, has_kernel_bundle, , falx_bundle_exists)
#undef FALX_BUNDLE_QUERY

template <bundle_state State, class Selector, detail::if_image_selector<State, Selector> = 0>
kernel_bundle<State> get_kernel_bundle(const context &owner, const std::vector<device> &devices,
                                       Selector selector) {
  // Only what is selected gets compiled.
  constexpr bundle_state unbuilt = State == bundle_state::executable ? bundle_state::input : State;
  std::vector<kernel_id> selected;
  for (const auto &each : sycl::get_kernel_bundle<unbuilt>(owner, devices).get_kernel_ids()) {
    const auto image = detail::handles::wrap<device_image<State>>(detail::handles::of(each));
    if (selector(image)) selected.push_back(each);
  }
  return sycl::get_kernel_bundle<State>(owner, devices, selected);
}
template <bundle_state State, class Selector, detail::if_image_selector<State, Selector> = 0>
kernel_bundle<State> get_kernel_bundle(const context &owner, Selector selector) {
  return sycl::get_kernel_bundle<State>(owner, owner.get_devices(), selector);
}

template <bundle_state State>
kernel_bundle<State> join(const std::vector<kernel_bundle<State>> &bundles) {
  // No bundles have no context in common, so theirs is the default one.
  if (bundles.empty())
    return sycl::get_kernel_bundle<State>(platform().khr_get_default_context(),
                                          std::vector<kernel_id>());
  return detail::combine_bundles<State>(bundles, detail::all_devices);
}

// The last arguments say where the bundles are.
#define FALX_BUNDLE_STEP(to, name, Source, ...)                                                    \
  template <bundle_state To = bundle_state::to>                                                    \
  kernel_bundle<To> name(const Source &source, const property_list & = {}) {                       \
    return detail::combine_bundles<To>(__VA_ARGS__, detail::all_devices);                          \
  }                                                                                                \
  template <bundle_state To = bundle_state::to>                                                    \
  kernel_bundle<To> name(const Source &source, const std::vector<device> &devices,                 \
                         const property_list & = {}) {                                             \
    return detail::combine_bundles<To>(__VA_ARGS__, &devices);                                     \
  }
FALX_BUNDLE_STEP(object, compile, kernel_bundle<bundle_state::input>, &source, 1)
FALX_BUNDLE_STEP(executable, build, kernel_bundle<bundle_state::input>, &source, 1)
FALX_BUNDLE_STEP(executable, link, kernel_bundle<bundle_state::object>, &source, 1)
FALX_BUNDLE_STEP(executable, link, std::vector<kernel_bundle<bundle_state::object>>, source)
#undef FALX_BUNDLE_STEP

} // namespace _V1
} // namespace sycl

template <sycl::bundle_state State> struct std::hash<sycl::kernel_bundle<State>> {
  std::size_t operator()(const sycl::kernel_bundle<State> &bundle) const noexcept {
    std::size_t sum = std::hash<sycl::context>()(bundle.get_context());
    for (const auto &image : bundle) sum = sum * 31 + std::hash<sycl::device_image<State>>()(image);
    return sum;
  }
};
