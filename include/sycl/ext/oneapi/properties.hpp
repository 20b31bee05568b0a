// As much of sycl_ext_oneapi_properties as `device_global` needs: values known at compile time.
#pragma once

#include <type_traits>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi::experimental {

template <class Key, class... Values> struct property_value : Values... {
  using key_t = Key;

  template <class... Others> constexpr bool operator==(property_value<Key, Others...>) const {
    return (std::is_same_v<Values, Others> && ...);
  }
  template <class... Others> constexpr bool operator!=(property_value<Key, Others...> other) const {
    return !(*this == other);
  }
};

template <class... Properties> class properties {
  struct all : Properties... {};
  template <class Key, class... Values>
  static constexpr auto pick(const property_value<Key, Values...> &found) {
    return found;
  }

public:
  constexpr properties() = default;
  template <class First, class... Rest> constexpr properties(First, Rest...) {}

  template <class Key> static constexpr bool has_property() {
    return (std::is_same_v<Key, typename Properties::key_t> || ...);
  }
  template <class Key> static constexpr auto get_property() {
    static_assert(has_property<Key>(), "the list does not have this property");
    return pick<Key>(all());
  }
};
template <class... Properties> properties(Properties...) -> properties<Properties...>;

using empty_properties_t = properties<>;

} // namespace ext::oneapi::experimental
} // namespace _V1
} // namespace sycl
