// sycl::exception.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <system_error>

#include <sycl/detail/handle.hpp>
#include <sycl/errc.hpp>

namespace sycl {

inline namespace _V1 {
class context;
}

// Outside `_V1`, so that its name never changes: an exception passes between binaries of different
// releases without the linker's check.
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

} // namespace sycl
