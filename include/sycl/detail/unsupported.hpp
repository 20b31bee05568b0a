// Marks a part of an extension that falx lacks, so that a use is an error that says so.
#pragma once

#define FALX_LACKS(feature, remedy)                                                                \
  __attribute__((unavailable("falx does not support " feature "; " remedy)))
#define FALX_LACKS_EXTENSION(name)                                                                 \
  FALX_LACKS("sycl_ext_" name, "docs/extensions.md lists those that it has")
