// sycl::exception_list, and the asynchronous handler that is given one.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <vector>

#include <sycl/exception.hpp>

namespace sycl {
inline namespace _V1 {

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

} // namespace _V1
} // namespace sycl
