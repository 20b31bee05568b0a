// sycl::specialization_id.
#pragma once

#include <type_traits>

#include <sycl/detail/builtins.hpp>

namespace sycl {
inline namespace _V1 {
namespace detail {
template <auto &SpecName> struct specialization;
} // namespace detail

template <class T> class specialization_id {
public:
  using value_type = T;

  template <class... Args, std::enable_if_t<std::is_constructible_v<T, Args...>, int> = 0>
  explicit constexpr specialization_id(Args &&...args) : default_(static_cast<Args &&>(args)...) {}

  specialization_id(const specialization_id &) = delete;
  specialization_id &operator=(const specialization_id &) = delete;

private:
  template <auto &SpecName> friend struct detail::specialization;

  T default_;
};

namespace detail {

template <auto &SpecName>
using constant_type = typename std::remove_reference_t<decltype(SpecName)>::value_type;

// A constant is identified as a kernel is, with this type for its name.
template <auto &SpecName> struct specialization {
  static const char *identity() {
    return builtin::__falx_kernel_id(&builtin::kernel_name<specialization>);
  }
  static const constant_type<SpecName> &default_value() { return SpecName.default_; }
};

} // namespace detail
} // namespace _V1
} // namespace sycl
