// sycl::kernel_handler, and the call of a kernel function that may take one.
#pragma once

#include <utility>

#include <sycl/detail/kernel_attributes.hpp>
#include <sycl/specialization_id.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {
template <class Function, class... Args> void call_kernel(const Function &function, Args &...args);
} // namespace detail

class kernel_handler {
public:
  template <auto &SpecName> detail::constant_type<SpecName> get_specialization_constant() const {
    using constant = detail::specialization<SpecName>;
    return *static_cast<const detail::constant_type<SpecName> *>(detail::builtin::__falx_constant(
        constant::identity(), __builtin_addressof(constant::default_value())));
  }

private:
  template <class Function, class... Args>
  friend void detail::call_kernel(const Function &function, Args &...args);
  explicit kernel_handler(int) {}
};

namespace detail {

template <class Function, class... Args>
auto test_call(int) -> decltype(std::declval<const Function &>()(std::declval<Args &>()...), void(),
                                std::true_type());
template <class, class...> std::false_type test_call(...);
template <class Function, class... Args>
inline constexpr bool takes_exactly = decltype(test_call<Function, Args...>(0))::value;

// A generic function that needs no handler is never tried with one.
template <class Function, class... Args> constexpr bool test_kernel() {
  if constexpr (takes_exactly<Function, Args...>)
    return true;
  else
    return takes_exactly<Function, Args..., kernel_handler>;
}
template <class Function, class... Args>
inline constexpr bool takes = test_kernel<Function, Args...>();

template <class Function, class... Args> void call_kernel(const Function &function, Args &...args) {
  if constexpr (!std::is_same_v<properties_of<Function>,
                                ext::oneapi::experimental::empty_properties_t>)
    detail::declare_attributes(static_cast<properties_of<Function> *>(nullptr));
  if constexpr (takes_exactly<Function, Args...>) {
    function(args...);
  } else if constexpr (takes<Function, Args...>) {
    kernel_handler handler(0);
    function(args..., handler);
  }
}

} // namespace detail
} // namespace _V1
} // namespace sycl
