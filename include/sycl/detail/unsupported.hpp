// The parts of SYCL 2020 that falx lacks, declared so that a use is an error that says so.
#pragma once

#include <sycl/backend.hpp>
#include <sycl/device_image.hpp>

#define FALX_LACKS(feature, remedy)                                                                \
  __attribute__((unavailable("falx does not support " feature "; " remedy)))
#define FALX_NO_BUNDLES FALX_LACKS("bundles of native programs", "use make_kernel")
#define FALX_NO_IMAGES FALX_LACKS("native images", "copy the pixels into a SYCL image")

namespace sycl {

namespace detail {
struct anything {
  template <class... Args> anything(Args &&...) {}
};
} // namespace detail

#define FALX_MAKE(name, lack, Parameters)                                                          \
  template <backend, Parameters>                                                                   \
  lack int name(detail::anything, detail::anything, detail::anything = {}, detail::anything = {})
FALX_MAKE(make_kernel_bundle, FALX_NO_BUNDLES, bundle_state);
FALX_MAKE(make_sampled_image, FALX_NO_IMAGES, int = 1);
FALX_MAKE(make_unsampled_image, FALX_NO_IMAGES, int = 1);
#undef FALX_MAKE

} // namespace sycl
