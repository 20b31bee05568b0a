// The four accessors of images.
#pragma once

#include <sycl/host_sampled_image_accessor.hpp>
#include <sycl/host_unsampled_image_accessor.hpp>
#include <sycl/sampled_image_accessor.hpp>
#include <sycl/unsampled_image_accessor.hpp>
