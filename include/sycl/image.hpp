// Both classes of images, with their accessors.
#pragma once

#include <sycl/image_accessor.hpp>
#include <sycl/sampled_image.hpp>
#include <sycl/unsampled_image.hpp>
