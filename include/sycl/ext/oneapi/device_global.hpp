// sycl_ext_oneapi_device_global: a variable that has an instance for each device and context.
//
// The host's object holds the first value. The runtime copies the whole object to a device when it
// is first used there, and in kernels the compiler replaces its address by that of the copy.
#pragma once

#include <sycl/detail/builtins.hpp>
#include <sycl/detail/submission.hpp>
#include <sycl/ext/oneapi/properties.hpp>
#include <sycl/multi_ptr.hpp>

#define SYCL_EXT_ONEAPI_DEVICE_GLOBAL 1

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

struct device_image_scope_key : sycl::detail::property_key<> {
  using value_t = property_value<device_image_scope_key>;
};
inline constexpr device_image_scope_key::value_t device_image_scope;

enum class host_access_enum { read, write, read_write, none };
struct host_access_key : sycl::detail::property_key<> {
  template <host_access_enum Access>
  using value_t = property_value<host_access_key, std::integral_constant<host_access_enum, Access>>;
};
template <host_access_enum Access> inline constexpr host_access_key::value_t<Access> host_access;
inline constexpr host_access_key::value_t<host_access_enum::read> host_access_read;
inline constexpr host_access_key::value_t<host_access_enum::write> host_access_write;
inline constexpr host_access_key::value_t<host_access_enum::read_write> host_access_read_write;
inline constexpr host_access_key::value_t<host_access_enum::none> host_access_none;

template <class T, class Properties = empty_properties_t> class device_global {
  static_assert(std::is_trivially_destructible_v<T>, "a device_global is never destroyed");
  template <class, class> friend class device_global;
  friend sycl::handler;
  friend sycl::queue;

public:
  using element_type = std::remove_extent_t<T>;

  // The specification's own examples narrow their values and leave out inner braces.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++11-narrowing"
#pragma clang diagnostic ignored "-Wmissing-braces"
  template <class... Args> constexpr explicit device_global(Args... args) : value_{args...} {}
#pragma clang diagnostic pop
  constexpr device_global() : value_{} {}
  constexpr device_global(const device_global &other) : value_(other.value_) {}
  template <class U, class Others, std::enable_if_t<std::is_convertible_v<U, T>, int> = 0>
  constexpr device_global(const device_global<U, Others> &other) : value_(other.value_) {}
  device_global &operator=(const device_global &) = delete;

  T &get() noexcept { return sycl::detail::builtin::__falx_device_global(this), value_; }
  const T &get() const noexcept { return const_cast<device_global *>(this)->get(); }
  operator T &() noexcept { return get(); }
  operator const T &() const noexcept { return get(); }
  device_global &operator=(const T &value) noexcept { return get() = value, *this; }

  template <access::decorated IsDecorated> auto get_multi_ptr() noexcept {
    return multi_ptr<T, access::address_space::global_space, IsDecorated>(&get());
  }
  template <access::decorated IsDecorated> auto get_multi_ptr() const noexcept {
    return multi_ptr<const T, access::address_space::global_space, IsDecorated>(&get());
  }

  // The index has its own type, lest the built-in subscript of an array be as good a match.
  template <class Index, class U = T>
  auto operator[](Index index) noexcept -> decltype(std::declval<U &>()[std::ptrdiff_t(index)]) {
    return get()[std::ptrdiff_t(index)];
  }
  template <class Index, class U = const T>
  auto operator[](Index index) const noexcept
      -> decltype(std::declval<U &>()[std::ptrdiff_t(index)]) {
    return get()[std::ptrdiff_t(index)];
  }
  T &operator->() noexcept { return get(); }
  const T &operator->() const noexcept { return get(); }

  template <class Key> static constexpr bool has_property() {
    return Properties::template has_property<Key>();
  }
  template <class Key> static constexpr auto get_property() {
    return Properties::template get_property<Key>();
  }

private:
  falx_memory_op copy_in(const falx_queue *to, const void *src, std::size_t bytes,
                         std::size_t offset) {
    return sycl::detail::copy_op(locate<host_access_enum::write>(to, offset, bytes), src, bytes);
  }
  falx_memory_op copy_out(const falx_queue *to, void *dest, std::size_t bytes,
                          std::size_t offset) const {
    return sycl::detail::copy_op(dest, locate<host_access_enum::read>(to, offset, bytes), bytes);
  }

  // The device address of `bytes` bytes from `offset`, for a copy that the host asks for.
  template <host_access_enum Access>
  void *locate(const falx_queue *to, std::size_t offset, std::size_t bytes) const {
    if constexpr (has_property<host_access_key>())
      static_assert(get_property<host_access_key>() == host_access<Access> ||
                        get_property<host_access_key>() == host_access_read_write,
                    "the device_global's host_access property forbids this copy");
    if (offset > sizeof(T) || bytes > sizeof(T) - offset)
      sycl::detail::fail(errc::invalid, "a copy runs past the end of a device_global");
    void *instance = nullptr;
    sycl::detail::check(falx_device_global_instance(to, &is_known_, sizeof *this,
                                                    alignof(device_global), &instance),
                        falx_queue_context(to));
    const auto start = reinterpret_cast<const char *>(&value_) - &is_known_;
    return static_cast<char *>(instance) + start + offset;
  }

  // The runtime's. It must come first, and keeps a `const` object out of read-only memory.
  mutable char is_known_ = 0;
  // The alignment suits the widest loads of a GPU.
  alignas(16) alignas(T) T value_;
};

template <class T, class Properties>
struct is_property_key_of<device_image_scope_key, device_global<T, Properties>> : std::true_type {};
template <class T, class Properties>
struct is_property_key_of<host_access_key, device_global<T, Properties>> : std::true_type {};

} // namespace ext::oneapi::experimental

namespace detail {

template <class T, class Properties>
using device_global = ext::oneapi::experimental::device_global<T, Properties>;

template <class T> using leaf_t = std::remove_const_t<std::remove_all_extents_t<T>>;
template <class T> inline constexpr std::size_t leaf_count = sizeof(T) / sizeof(leaf_t<T>);
template <class T> std::size_t leaf_bytes(std::size_t count) {
  return byte_count(count, sizeof(leaf_t<T>));
}

// No event, one, or a list of them.
struct event_list : dependencies {
  using dependencies::dependencies;
  event_list() = default;
  event_list(std::initializer_list<event> all) { first = all.begin(), count = all.size(); }
};

} // namespace detail
} // namespace _V1
} // namespace sycl
