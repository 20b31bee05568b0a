// SYCL 2020, as falx implements it.
#pragma once

#if !defined(__cplusplus) || __cplusplus < 201703L
#error "SYCL needs C++17 or later; compile with -std=c++17"
#endif

#ifndef SYCL_LANGUAGE_VERSION
#define SYCL_LANGUAGE_VERSION 202012L
#endif
#ifndef SYCL_IMPLEMENTATION_FALX
#define SYCL_IMPLEMENTATION_FALX 1
#endif
#ifndef __SYCL_SINGLE_SOURCE__
#define __SYCL_SINGLE_SOURCE__ 1
#endif

#include <sycl/detail/standard_headers.hpp>

#include <sycl/detail/kernel_api.hpp>

#include <sycl/accessor.hpp>
#include <sycl/backend_interop.hpp>
#include <sycl/buffer.hpp>
#include <sycl/context.hpp>
#include <sycl/device.hpp>
#include <sycl/device_copyable.hpp>
#include <sycl/device_selector.hpp>
#include <sycl/event.hpp>
#include <sycl/exception.hpp>
#include <sycl/handler.hpp>
#include <sycl/host_accessor.hpp>
#include <sycl/kernel.hpp>
#include <sycl/kernel_id.hpp>
#include <sycl/local_accessor.hpp>
#include <sycl/platform.hpp>
#include <sycl/queue.hpp>
#include <sycl/reduction.hpp>
#include <sycl/stream.hpp>
#include <sycl/usm.hpp>
#include <sycl/usm_allocator.hpp>

#include <sycl/ext/falx.hpp>
#include <sycl/ext/oneapi/experimental/graph.hpp>
#include <sycl/ext/printf.hpp>
