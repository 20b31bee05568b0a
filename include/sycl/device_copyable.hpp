// sycl::is_device_copyable: the types whose bytes may be copied to a device.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <sycl/khr/split_headers/version.hpp>

namespace sycl {
inline namespace _V1 {

template <class T> struct is_device_copyable;
template <class T> inline constexpr bool is_device_copyable_v = is_device_copyable<T>::value;

namespace detail {
template <class... Ts>
using all_device_copyable = std::bool_constant<(is_device_copyable_v<Ts> && ...)>;

template <class T> struct implicitly_copyable : std::is_trivially_copyable<T> {};
template <class T> struct implicitly_copyable<T[]> : all_device_copyable<T> {};
template <class T, std::size_t N> struct implicitly_copyable<T[N]> : all_device_copyable<T> {};
} // namespace detail

template <class T> struct is_device_copyable : detail::implicitly_copyable<T> {};
template <class T> struct is_device_copyable<const T> : detail::all_device_copyable<T> {};
template <class T> struct is_device_copyable<volatile T> : detail::all_device_copyable<T> {};
template <class T> struct is_device_copyable<const volatile T> : detail::all_device_copyable<T> {};
template <class T, std::size_t N>
struct is_device_copyable<std::array<T, N>>
    : std::bool_constant<N == 0 || is_device_copyable_v<T>> {};
template <class T> struct is_device_copyable<std::optional<T>> : detail::all_device_copyable<T> {};
template <class A, class B>
struct is_device_copyable<std::pair<A, B>> : detail::all_device_copyable<A, B> {};
template <class... Ts>
struct is_device_copyable<std::tuple<Ts...>> : detail::all_device_copyable<Ts...> {};
template <class... Ts>
struct is_device_copyable<std::variant<Ts...>> : detail::all_device_copyable<Ts...> {};

} // namespace _V1
} // namespace sycl
