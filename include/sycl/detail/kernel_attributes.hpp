// Gives a kernel the attributes that its function object's properties stand for.
#pragma once

#include <utility>

#include <sycl/ext/oneapi/kernel_properties.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {

template <class Function>
using result_of_get = std::decay_t<decltype(std::declval<Function &>().get(
    ext::oneapi::experimental::properties_tag()))>;

template <class Function, class = void> struct embedded_properties {
  using type = ext::oneapi::experimental::empty_properties_t;
};
template <class Function>
struct embedded_properties<
    Function,
    std::enable_if_t<ext::oneapi::experimental::is_property_list_v<result_of_get<Function>>>> {
  using type = result_of_get<Function>;
};
template <class Function> using properties_of = typename embedded_properties<Function>::type;

// A kernel has the attributes of all that the headers call on the way to its function.
inline void declare_attribute(void *) {}
#define FALX_ATTRIBUTE(property, T, attribute)                                                     \
  template <T... Values>                                                                           \
  [[clang::annotate("falx." #attribute, 1, static_cast<std::size_t>(Values)...)]] void             \
  declare_attribute(ext::oneapi::experimental::property##_key::value_t<Values...> *) {}
FALX_ATTRIBUTE(work_group_size, std::size_t, reqd_work_group_size)
FALX_ATTRIBUTE(work_group_size_hint, std::size_t, work_group_size_hint)
FALX_ATTRIBUTE(sub_group_size, std::uint32_t, reqd_sub_group_size)
FALX_ATTRIBUTE(device_has, aspect, device_has)
#undef FALX_ATTRIBUTE

template <class... Properties> void declare_attributes(properties<property_set<Properties...>> *) {
  (detail::declare_attribute(static_cast<Properties *>(nullptr)), ...);
}

} // namespace detail
} // namespace _V1
} // namespace sycl
