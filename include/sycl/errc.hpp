// sycl::errc and its error category.
#pragma once

#include <iterator>
#include <string>
#include <system_error>

#include <falx/falx.h>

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

struct [[gnu::visibility("hidden")]] error_category final : std::error_category {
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

// Lends the runtime this module's virtual table, for as long as the module is loaded.
class [[gnu::visibility("hidden")]] category_loan {
public:
  category_loan() noexcept {
    static_assert(sizeof(error_category) == sizeof table_);
    [[clang::no_destroy]] static const error_category own;
    __builtin_memcpy(&table_, static_cast<const void *>(&own), sizeof table_);
    const void *shared = falx_error_category_lend(layout, table_);
    category = shared ? static_cast<const std::error_category *>(shared) : &own;
  }
  ~category_loan() { falx_error_category_take_back(layout, table_); }

  // It outlives the loan, because SYCL works in static destructors.
  static inline const std::error_category *category;

private:
#ifdef __GLIBCXX__
  static constexpr unsigned layout = _GLIBCXX_USE_CXX11_ABI;
#else
  static constexpr unsigned layout = 2;
#endif
  const void *table_;
};

} // namespace detail

[[gnu::visibility("hidden")]] inline const std::error_category &sycl_category() noexcept {
  static const detail::category_loan loan;
  return *detail::category_loan::category;
}

namespace detail {
// A module that never asks for the category may still keep a code from one that has been unloaded.
[[gnu::visibility("hidden")]] inline const std::error_category &category_at_load = sycl_category();
} // namespace detail

inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), sycl_category()};
}

// A library that was built with another ABI has a category of its own, so these compare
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
