// The macros that say which SYCL this is, and what it has.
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
#if !defined(__SYCL_SINGLE_SOURCE__) && !defined(__FALX_TWO_PASSES__)
#define __SYCL_SINGLE_SOURCE__ 1
#endif
#define SYCL_FEATURE_SET_FULL 1
#define SYCL_DEVICE_COPYABLE 1

// Exports a function from this translation unit's device image, or imports it from another's.
#define SYCL_EXTERNAL __attribute__((annotate("falx.external")))

#define SYCL_BACKEND_OPENCL 1
#define SYCL_EXT_FALX_BACKEND_CPU 1
#define SYCL_EXT_FALX_BACKEND_CUDA 1
#define SYCL_EXT_FALX_BACKEND_OFFLOAD 1
#define SYCL_EXT_ONEAPI_BACKEND_CUDA 1

#define SYCL_KHR_DEFAULT_CONTEXT 1
#define SYCL_KHR_DYNAMIC_ADDRSPACE_CAST 1
#if __cplusplus <= 202002L || __has_include(<mdspan>)
#define SYCL_KHR_GROUP_INTERFACE 1
#endif
#define SYCL_KHR_MAX_WORK_GROUP_QUERIES 1
#define SYCL_KHR_QUEUE_EMPTY_QUERY 1
#define SYCL_KHR_QUEUE_FLUSH 1
#define SYCL_KHR_SPLIT_HEADERS 1
#define SYCL_KHR_STATIC_ADDRSPACE_CAST 1
#define SYCL_KHR_WORK_ITEM_QUERIES 1

#define SYCL_EXT_ONEAPI_DEFAULT_CONTEXT 1
#define SYCL_EXT_ONEAPI_ENQUEUE_BARRIER 1
#define SYCL_EXT_ONEAPI_PROD 1
#define SYCL_EXT_ONEAPI_QUEUE_EMPTY 1

// The macro that silences these is DPC++'s. DPC++ warns of less, so a build that takes falx for it
// gets none, lest `-Werror` stop it.
#if defined(SYCL2020_DISABLE_DEPRECATION_WARNINGS) || defined(__LIBSYCL_MAJOR_VERSION)
#define FALX_DEPRECATED(remedy)
#else
#define FALX_DEPRECATED(remedy) __attribute__((deprecated(remedy)))
#endif
