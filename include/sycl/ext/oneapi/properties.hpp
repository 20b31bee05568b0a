// sycl_ext_oneapi_properties: lists whose types say which properties they hold.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#define SYCL_EXT_ONEAPI_PROPERTIES 1

namespace sycl {
inline namespace _V1 {

namespace detail {

template <class... Values> struct property_parameters {};
template <class Value> struct property_parameters<Value> {
  using value_t = Value;
};
template <class T, T Value> struct property_parameters<std::integral_constant<T, Value>> {
  using value_t = std::integral_constant<T, Value>;
  static constexpr T value = Value;
};

// The base of every key. `Parameters` is what a `property_value` offers of its values.
struct any_property_key {};
template <template <class...> class Parameters = property_parameters>
struct property_key : any_property_key {
  template <class... Values> using parameters = Parameters<Values...>;
};
// The base of a property whose value is known only at run time. It is its own key.
template <class Property> struct runtime_property : any_property_key {
  using key_t = Property;
};

template <class... Properties> struct property_set {};

template <class Property> constexpr const char *spelling() { return __PRETTY_FUNCTION__; }
template <class Property, class... All>
inline constexpr std::size_t alphabetical_place =
    (0 + ... +
     (__builtin_strcmp(spelling<typename All::key_t>(), spelling<typename Property::key_t>()) < 0));

template <std::size_t Place, class Property> struct placed_property {};
template <std::size_t Place, class Property> Property property_at(placed_property<Place, Property>);

// Puts properties in the order of their keys' names, so that equal sets have one type.
template <class... All> struct sorted_properties {
  static_assert((0 + ... + alphabetical_place<All, All...>)*2 + sizeof...(All) ==
                    sizeof...(All) * sizeof...(All),
                "a list may hold each property only once");
  struct places : placed_property<alphabetical_place<All, All...>, All>... {};
  template <std::size_t... Place>
  static property_set<decltype(property_at<Place>(places()))...>
      sort(std::index_sequence<Place...>);
  using type = decltype(sort(std::index_sequence_for<All...>()));
};

template <class Property> struct held_property {
  [[no_unique_address]] Property held;
};

} // namespace detail

namespace ext::oneapi::experimental {

template <class Key, class... Values> struct property_value : Key::template parameters<Values...> {
  using key_t = Key;

  template <class... Others> constexpr bool operator==(property_value<Key, Others...> other) const {
    return std::is_same_v<property_value, decltype(other)>;
  }
  template <class... Others> constexpr bool operator!=(property_value<Key, Others...> other) const {
    return !(*this == other);
  }
};

template <class T> struct is_property_key : std::is_base_of<sycl::detail::any_property_key, T> {};
template <class T>
struct is_property_value : std::is_base_of<sycl::detail::runtime_property<T>, T> {};
template <class Key, class... Values>
struct is_property_value<property_value<Key, Values...>> : std::true_type {};
template <class Key, class Object> struct is_property_key_of : std::false_type {};
template <class T, class Object> struct is_property_value_of : is_property_key_of<T, Object> {};
template <class Key, class... Values, class Object>
struct is_property_value_of<property_value<Key, Values...>, Object>
    : is_property_key_of<Key, Object> {};

template <class T> inline constexpr bool is_property_key_v = is_property_key<T>::value;
template <class T> inline constexpr bool is_property_value_v = is_property_value<T>::value;
template <class Key, class Object>
inline constexpr bool is_property_key_of_v = is_property_key_of<Key, Object>::value;
template <class T, class Object>
inline constexpr bool is_property_value_of_v = is_property_value_of<T, Object>::value;

template <class Set> class properties;
template <class... Properties>
class properties<sycl::detail::property_set<Properties...>>
    : sycl::detail::held_property<Properties>... {
  template <class Wanted> static constexpr Wanted among() { return Wanted(); }
  template <class Wanted, class First, class... Rest>
  static constexpr Wanted among(const First &first, const Rest &...rest) {
    if constexpr (std::is_same_v<Wanted, First>)
      return first;
    else
      return among<Wanted>(rest...);
  }
  template <class Key, class... Values>
  static property_value<Key, Values...>
  with_key(const sycl::detail::held_property<property_value<Key, Values...>> *);
  template <class T> static constexpr bool holds = (std::is_same_v<T, Properties> || ...);

public:
  template <class... Given, std::enable_if_t<(holds<Given> && ...), int> = 0>
  constexpr properties([[maybe_unused]] Given... given)
      : sycl::detail::held_property<Properties>{among<Properties>(given...)}... {}

  template <class Key> static constexpr bool has_property() {
    return (std::is_same_v<Key, typename Properties::key_t> || ...);
  }
  template <class Key, std::enable_if_t<!holds<Key>, int> = 0>
  static constexpr auto get_property() {
    static_assert(has_property<Key>(), "the list does not have this property");
    return decltype(with_key<Key>(static_cast<properties *>(nullptr)))();
  }
  template <class Key, std::enable_if_t<holds<Key>, int> = 0> constexpr Key get_property() const {
    return sycl::detail::held_property<Key>::held;
  }
};
template <class... Given, std::enable_if_t<(is_property_value_v<Given> && ...), int> = 0>
properties(Given...) -> properties<typename sycl::detail::sorted_properties<Given...>::type>;

using empty_properties_t = properties<sycl::detail::property_set<>>;

template <class T> struct is_property_list : std::false_type {};
template <class Set> struct is_property_list<properties<Set>> : std::true_type {};
template <class T> inline constexpr bool is_property_list_v = is_property_list<T>::value;

} // namespace ext::oneapi::experimental

namespace detail {
template <class Set> using properties = ext::oneapi::experimental::properties<Set>;
} // namespace detail

} // namespace _V1
} // namespace sycl
