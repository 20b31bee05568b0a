// sycl::exception, its error codes, and the list that an asynchronous handler is given.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <iterator>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include <sycl/detail/handle.hpp>

namespace sycl {

class context;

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

} // namespace sycl

template <> struct std::is_error_code_enum<sycl::errc> : std::true_type {};

namespace sycl {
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

class [[gnu::visibility("default")]] exception : public virtual std::exception {
public:
  exception(std::error_code code, const std::string &what) : code_(code), what_(what) {}
  exception(std::error_code code, const char *what) : code_(code), what_(what) {}
  exception(std::error_code code) : exception(code, code.message()) {}
  exception(int value, const std::error_category &category, const std::string &what)
      : exception({value, category}, what) {}
  exception(int value, const std::error_category &category, const char *what)
      : exception({value, category}, what) {}
  exception(int value, const std::error_category &category)
      : exception(std::error_code(value, category)) {}

  // Each of the above, for an error that belongs to a context.
  template <class... Args,
            std::enable_if_t<std::is_constructible_v<exception, const Args &...>, int> = 0>
  exception(const context &owner, const Args &...args) : exception(args...) {
    set_context(owner);
  }

  const std::error_code &code() const noexcept { return code_; }
  const std::error_category &category() const noexcept { return code_.category(); }
  const char *what() const noexcept override { return what_.what(); }
  bool has_context() const noexcept { return context_ != nullptr; }
  inline context get_context() const;

private:
  friend detail::handles;

  exception(detail::handles, const falx_error *error, const falx_context *owner)
      : exception(static_cast<errc>(falx_error_code(error)), falx_error_message(error)) {
    context_ = detail::context_handle::share(owner);
  }
  inline void set_context(const context &owner);

  std::error_code code_;
  std::runtime_error what_; // a string whose copying cannot throw
  detail::context_handle context_;
};

class exception_list {
public:
  using value_type = std::exception_ptr;
  using reference = value_type &;
  using const_reference = const value_type &;
  using size_type = std::size_t;
  using iterator = std::vector<std::exception_ptr>::const_iterator;
  using const_iterator = iterator;

  exception_list() = default;

  size_type size() const { return errors_.size(); }
  iterator begin() const { return errors_.begin(); }
  iterator end() const { return errors_.end(); }

private:
  friend detail::handles;

  exception_list(detail::handles, const falx_async_errors *errors) {
    while (const falx_error *error = falx_async_errors_get(errors, size())) {
      if (const void *thrown = falx_error_payload(error))
        errors_.push_back(*static_cast<const std::exception_ptr *>(thrown));
      else
        errors_.push_back(std::make_exception_ptr(
            detail::handles::wrap<exception>(error, falx_async_errors_context(errors))));
    }
  }

  std::vector<std::exception_ptr> errors_;
};

using async_handler = std::function<void(exception_list)>;

} // namespace sycl
