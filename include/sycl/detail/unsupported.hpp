// The parts of SYCL 2020 that falx lacks, declared so that a use is an error that says so.
#pragma once

#include <sycl/backend.hpp>

#define FALX_LACKS(feature, remedy)                                                                \
  __attribute__((unavailable("falx does not support " feature "; " remedy)))

namespace sycl {

namespace detail {
struct anything {
  template <class... Args> anything(Args &&...) {}
};
} // namespace detail

#define FALX_MAKE_IMAGE(name)                                                                      \
  template <backend, int = 1>                                                                      \
  FALX_LACKS("native images", "copy the pixels into a SYCL image")                                 \
  int name(detail::anything, detail::anything, detail::anything = {}, detail::anything = {})
FALX_MAKE_IMAGE(make_sampled_image);
FALX_MAKE_IMAGE(make_unsampled_image);
#undef FALX_MAKE_IMAGE

} // namespace sycl
