// What `sycl::accessor` and `sycl::host_accessor` share: construction from a buffer.
#pragma once

#include <cstdint>
#include <type_traits>

#include <sycl/detail/accessor_elements.hpp>
#include <sycl/detail/buffer_base.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class T>
inline constexpr access_mode default_mode =
    std::is_const_v<T> ? access_mode::read : access_mode::read_write;

constexpr std::uint32_t access_bits(access_mode mode) {
  const bool discards =
      mode == access_mode::discard_write || mode == access_mode::discard_read_write;
  const bool reads = mode != access_mode::write && mode != access_mode::discard_write;
  return (reads ? FALX_ACCESS_READ : 0u) | (mode != access_mode::read ? FALX_ACCESS_WRITE : 0u) |
         (discards ? FALX_ACCESS_NO_INIT : 0u);
}

// A parameter that takes the deduction tags which agree with an accessor's type.
template <access_mode Mode, target Target> struct matching_tag {
  matching_tag(mode_tag_t<Mode>) {}
  matching_tag(mode_target_tag_t<Mode, Target>) {}
};

template <class Tag> struct tag_traits {};
template <access_mode Mode, target Target> struct tag_traits<mode_target_tag_t<Mode, Target>> {
  static constexpr access_mode mode = Mode;
  static constexpr target where = Target;
};
template <access_mode Mode>
struct tag_traits<mode_tag_t<Mode>> : tag_traits<mode_target_tag_t<Mode, target::device>> {};

// Whether an accessor of `From` in `FromMode` converts to one of `To` in `ToMode`.
template <class From, access_mode FromMode, class To, access_mode ToMode>
inline constexpr bool access_converts =
    std::is_same_v<const From, const To> &&
    (FromMode == ToMode || (FromMode == access_mode::read_write && ToMode == access_mode::read));

template <class T, int Dims, access_mode Mode>
using buffer_elements =
    accessor_elements<value_in_mode<T, Mode>, reference_in_mode<T, Mode, addrspace_global>, Dims,
                      buffer_storage<at_least_one(Dims)>>;

namespace bases {

template <class T, int Dims, access_mode Mode, target Target>
class buffer_accessor : public buffer_elements<T, Dims, Mode> {
  static_assert(!std::is_const_v<T> || Mode == access_mode::read,
                "an accessor of const elements must have access_mode::read");

  static constexpr int rank = at_least_one(Dims);
  using base = buffer_elements<T, Dims, Mode>;
  using source = buffer_of<value_in_mode<T, Mode>, rank>;
  using tag = matching_tag<Mode, Target>;

  static range<rank> whole(const source &from) {
    if constexpr (Dims == 0)
      return from.size() == 0 ? 0 : 1;
    else
      return from.get_range();
  }

  // A host accessor that is given a handler is one for a host task, as in DPC++.
  static constexpr falx_access_target place(bool in_group) {
    if (Target == target::host_buffer && !in_group) return FALX_TARGET_HOST;
    const bool on_host = Target == target::host_buffer || Target == target::host_task;
    return on_host ? FALX_TARGET_HOST_TASK : FALX_TARGET_DEVICE;
  }

  buffer_accessor(handler *group, source &from, const range<rank> &extent, const id<rank> &offset,
                  const property_list &properties)
      : base(handles::of(from), from.get_range(), extent, offset,
             access_bits(Mode) |
                 (properties.has_property<property::no_init>() ? FALX_ACCESS_NO_INIT : 0u),
             place(group != nullptr), group) {}

protected:
  explicit buffer_accessor(const buffer_storage<rank> &other) {
    static_cast<buffer_storage<rank> &>(*this) = other;
  }

public:
  buffer_accessor() = default;

  // Each list of parameters comes with and without a tag.
#define FALX_CONSTRUCTORS(group, extent, offset, ...)                                              \
  buffer_accessor(__VA_ARGS__, const property_list &properties = {})                               \
      : buffer_accessor(group, from, extent, offset, properties) {}                                \
  buffer_accessor(__VA_ARGS__, tag, const property_list &properties = {})                          \
      : buffer_accessor(group, from, extent, offset, properties) {}
  FALX_CONSTRUCTORS(nullptr, whole(from), {}, source &from)
  FALX_CONSTRUCTORS(nullptr, size, {}, source &from, range<rank> size)
  FALX_CONSTRUCTORS(nullptr, size, offset, source &from, range<rank> size, id<rank> offset)
  FALX_CONSTRUCTORS(&group, whole(from), {}, source &from, handler &group)
  FALX_CONSTRUCTORS(&group, size, {}, source &from, handler &group, range<rank> size)
  FALX_CONSTRUCTORS(&group, size, offset, source &from, handler &group, range<rank> size,
                    id<rank> offset)
#undef FALX_CONSTRUCTORS

  friend bool operator==(const buffer_accessor &lhs, const buffer_accessor &rhs) noexcept {
    return handle_of(lhs) == handle_of(rhs);
  }
  friend bool operator!=(const buffer_accessor &lhs, const buffer_accessor &rhs) noexcept {
    return !(lhs == rhs);
  }
};

} // namespace bases

using bases::buffer_accessor;

struct hash_buffer_accessor {
  template <int Dims> std::size_t operator()(const buffer_storage<Dims> &accessor) const noexcept {
    return std::hash<const void *>()(handle_of(accessor));
  }
};

} // namespace detail
} // namespace _V1
} // namespace sycl

// Calls `GUIDES` with each list of parameters above, for a `buffer<T, Dims, A>`.
#define FALX_FOR_EACH_ACCESSOR_SIGNATURE(GUIDES)                                                   \
  GUIDES(buffer<T, Dims, A> &)                                                                     \
  GUIDES(buffer<T, Dims, A> &, detail::exactly<range<Dims>>)                                       \
  GUIDES(buffer<T, Dims, A> &, detail::exactly<range<Dims>>, detail::exactly<id<Dims>>)            \
  GUIDES(buffer<T, Dims, A> &, handler &)                                                          \
  GUIDES(buffer<T, Dims, A> &, handler &, detail::exactly<range<Dims>>)                            \
  GUIDES(buffer<T, Dims, A> &, handler &, detail::exactly<range<Dims>>, detail::exactly<id<Dims>>)
