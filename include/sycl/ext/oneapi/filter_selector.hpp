// sycl_ext_oneapi_filter_selector: a selector that is written as text.
#pragma once

#include <string>

#include <sycl/device_selector.hpp>

namespace sycl {
inline namespace _V1 {
namespace ext::oneapi {

class filter_selector : public device_selector {
public:
  filter_selector(const std::string &filters) : filters_(filters) { score(nullptr); }

  int operator()(const device &candidate) const override {
    return score(sycl::detail::handles::of(candidate));
  }
  // A score does not depend on the calls before it, so there is nothing to reset.
  void reset() const {}

private:
  int score(const falx_device *candidate) const {
    std::int32_t result = -1;
    sycl::detail::check(falx_device_filter_score(candidate, filters_.c_str(), &result));
    return result;
  }

  std::string filters_;
};

} // namespace ext::oneapi
} // namespace _V1
} // namespace sycl
