// The parts of SYCL 2020 that falx lacks, declared so that a use is an error that says so.
#pragma once

#include <sycl/backend.hpp>

#define FALX_LACKS(feature, remedy)                                                                \
  __attribute__((unavailable("falx does not support " feature "; " remedy)))
#define FALX_NO_BUNDLES FALX_LACKS("kernel bundles", "submit the kernel function itself")
#define FALX_NO_CONSTANTS FALX_LACKS("specialization constants", "capture the value in the kernel")
#define FALX_NO_IMAGES FALX_LACKS("images", "use a buffer or USM")

namespace sycl {

namespace detail {
struct anything {
  template <class... Args> anything(Args &&...) {}
};
} // namespace detail

enum class bundle_state { input, object, executable };
template <bundle_state> class FALX_NO_BUNDLES kernel_bundle;
template <bundle_state> class FALX_NO_BUNDLES device_image;
#define FALX_FIND(name)                                                                            \
  template <bundle_state>                                                                          \
  FALX_NO_BUNDLES int name(detail::anything, detail::anything = {}, detail::anything = {});        \
  template <class, bundle_state> FALX_NO_BUNDLES int name(detail::anything, detail::anything = {})
FALX_FIND(get_kernel_bundle);
FALX_FIND(has_kernel_bundle);
#undef FALX_FIND

template <class> class FALX_NO_CONSTANTS specialization_id;
class FALX_NO_CONSTANTS kernel_handler;

template <int = 1, class = void> class FALX_NO_IMAGES unsampled_image;
template <int = 1, class = void> class FALX_NO_IMAGES sampled_image;

#define FALX_MAKE(name, lack, Parameters)                                                          \
  template <backend, Parameters>                                                                   \
  lack int name(detail::anything, detail::anything, detail::anything = {}, detail::anything = {})
FALX_MAKE(make_kernel_bundle, FALX_NO_BUNDLES, bundle_state);
FALX_MAKE(make_sampled_image, FALX_NO_IMAGES, int = 1);
FALX_MAKE(make_unsampled_image, FALX_NO_IMAGES, int = 1);
#undef FALX_MAKE

} // namespace sycl
