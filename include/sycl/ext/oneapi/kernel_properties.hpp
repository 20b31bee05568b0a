// sycl_ext_oneapi_kernel_properties: the kernel attributes, as properties.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <sycl/aspect.hpp>
#include <sycl/ext/oneapi/properties.hpp>

#define SYCL_EXT_ONEAPI_KERNEL_PROPERTIES 1

namespace sycl {
inline namespace _V1 {

namespace detail {

template <class... Sizes> struct size_parameters {
  static constexpr int dimensions = sizeof...(Sizes);
  constexpr std::size_t operator[](int dimension) const {
    constexpr std::size_t sizes[] = {Sizes::value...};
    return sizes[dimension];
  }
};

template <class... Aspects> struct aspect_parameters {
  static constexpr std::array<aspect, sizeof...(Aspects)> value{Aspects::value...};
};

} // namespace detail

namespace ext::oneapi::experimental {

// The argument of a kernel function object's `get`, which returns its properties.
struct properties_tag {};

template <class Property> struct has_compile_time_kernel_effect : std::false_type {};
template <class Property>
inline constexpr bool has_compile_time_kernel_effect_v =
    has_compile_time_kernel_effect<Property>::value;

#define FALX_KERNEL_PROPERTY(name, T, parameters)                                                  \
  struct name##_key : sycl::detail::property_key<sycl::detail::parameters> {                       \
    template <T... Values>                                                                         \
    using value_t = property_value<name##_key, std::integral_constant<T, Values>...>;              \
  };                                                                                               \
  template <T... Values> inline constexpr name##_key::value_t<Values...> name{};                   \
  template <class... Values>                                                                       \
  struct has_compile_time_kernel_effect<property_value<name##_key, Values...>> : std::true_type {  \
  };
FALX_KERNEL_PROPERTY(work_group_size, std::size_t, size_parameters)
FALX_KERNEL_PROPERTY(work_group_size_hint, std::size_t, size_parameters)
FALX_KERNEL_PROPERTY(max_work_group_size, std::size_t, size_parameters)
FALX_KERNEL_PROPERTY(max_linear_work_group_size, std::size_t, property_parameters)
FALX_KERNEL_PROPERTY(sub_group_size, std::uint32_t, property_parameters)
FALX_KERNEL_PROPERTY(device_has, aspect, aspect_parameters)
#undef FALX_KERNEL_PROPERTY

} // namespace ext::oneapi::experimental

} // namespace _V1
} // namespace sycl
