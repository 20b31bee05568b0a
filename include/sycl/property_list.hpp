// sycl::property_list.
#pragma once

#include <cstdint>
#include <mutex>
#include <type_traits>

#include <sycl/detail/errors.hpp>
#include <sycl/properties.hpp>

namespace sycl {
inline namespace _V1 {

class property_list {
public:
  property_list() = default;
  template <class... Properties, std::enable_if_t<(is_property_v<Properties> && ...), int> = 0>
  property_list(Properties... properties) : bits_((Properties::bit | ... | 0)) {
    (keep(properties), ...);
  }

  template <class Property> bool has_property() const noexcept {
    if constexpr (is_property_v<Property>)
      return (bits_ & Property::bit) != 0;
    else
      return false;
  }

  template <class Property> Property get_property() const {
    if (!has_property<Property>())
      detail::fail(errc::invalid, "the object was not constructed with this property; "
                                  "test has_property before calling get_property");
    if constexpr (std::is_base_of_v<property::buffer::use_mutex, Property>)
      return Property(*mutex_);
    else if constexpr (std::is_base_of_v<property::buffer::context_bound, Property>)
      return detail::handles::wrap<Property>(context_);
    else
      return Property();
  }

private:
  friend detail::handles;
  property_list(detail::handles, unsigned bits) : bits_(bits) {}

  friend unsigned flags_of(const property_list &list) { return list.bits_; }
  friend std::uint64_t nodes_of(const property_list &list) {
    return list.bits_ & detail::node_set::bit ? list.nodes_ : 0;
  }

  void keep(const detail::any_property &) {}
  void keep(const detail::node_set &nodes) { nodes_ = nodes.number; }
  void keep(const property::buffer::use_mutex &use) { mutex_ = use.get_mutex_ptr(); }
  void keep(const property::buffer::context_bound &bound) { context_ = detail::handles::of(bound); }

  unsigned bits_ = 0;
  // No object takes both. Released programs have this class's size built in.
  union {
    std::mutex *mutex_ = nullptr;
    std::uint64_t nodes_;
  };
  detail::context_handle context_;
};

} // namespace _V1
} // namespace sycl

// The property queries, inside a class whose properties are the expression `list`.
#define FALX_PROPERTY_QUERIES(list)                                                                \
  template <class Property> bool has_property() const noexcept {                                   \
    return (list).template has_property<Property>();                                               \
  }                                                                                                \
  template <class Property> Property get_property() const {                                        \
    return (list).template get_property<Property>();                                               \
  }                                                                                                \
  static_assert(true)
