// sycl::errc and its error category.
#pragma once

#include <iterator>
#include <string>
#include <system_error>

namespace sycl {
inline namespace _V1 {

enum class errc : int {
  success = 0,
  runtime,
  kernel,
  accessor,
  nd_range,
  event,
  kernel_argument,
  build,
  invalid,
  memory_allocation,
  platform,
  profiling,
  feature_not_supported,
  kernel_not_supported,
  backend_mismatch
};

} // namespace _V1
} // namespace sycl

template <> struct std::is_error_code_enum<sycl::errc> : std::true_type {};

namespace sycl {
inline namespace _V1 {
namespace detail {

struct error_category final : std::error_category {
  const char *name() const noexcept override { return "sycl"; }
  std::string message(int code) const override {
    static constexpr const char *messages[] = {"success",
                                               "runtime error",
                                               "kernel error",
                                               "accessor error",
                                               "invalid nd-range",
                                               "event error",
                                               "invalid kernel argument",
                                               "build error",
                                               "invalid use",
                                               "memory allocation failed",
                                               "platform error",
                                               "profiling error",
                                               "feature not supported",
                                               "kernel not supported",
                                               "back end mismatch"};
    return static_cast<unsigned>(code) < std::size(messages) ? messages[code] : "unknown error";
  }
};

} // namespace detail

[[gnu::visibility("default")]] inline const std::error_category &sycl_category() noexcept {
  // Never destroyed, because SYCL works in static destructors.
  [[clang::no_destroy]] static const detail::error_category category;
  return category;
}

inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), sycl_category()};
}

// A library that is loaded at run time may have its own copy of the category, so these compare
// its name where the standard operators would compare its address.
inline bool operator==(const std::error_code &code, errc expected) noexcept {
  return code.value() == static_cast<int>(expected) &&
         __builtin_strcmp(code.category().name(), sycl_category().name()) == 0;
}
inline bool operator==(errc expected, const std::error_code &code) noexcept {
  return code == expected;
}
inline bool operator!=(const std::error_code &code, errc other) noexcept {
  return !(code == other);
}
inline bool operator!=(errc other, const std::error_code &code) noexcept {
  return !(code == other);
}

} // namespace _V1
} // namespace sycl
