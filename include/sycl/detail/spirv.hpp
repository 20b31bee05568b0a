// The SPIR-V built-ins that libraries call in the device pass, where DPC++ declares them too. The
// outliner defines them.
#pragma once

#ifdef __SYCL_DEVICE_ONLY__

#include <cstdint>

// Kernels are optimised whatever the host's level is. Without this, libraries work around Intel's
// unoptimised code by requiring sub-groups that other GPUs lack.
#ifndef __OPTIMIZE__
#define __OPTIMIZE__ 1
#endif

#define __SYCL_CONVERGENT__ __attribute__((convergent))
#define __SYCL_EXPORT
#define __DPCPP_SYCL_EXTERNAL SYCL_EXTERNAL

namespace __spv {
struct Scope {
  enum Flag : std::uint32_t { CrossDevice, Device, Workgroup, Subgroup, Invocation };
};
struct MemorySemanticsMask {
  enum Flag : std::uint32_t {
    None = 0,
    Acquire = 0x2,
    Release = 0x4,
    AcquireRelease = 0x8,
    SequentiallyConsistent = 0x10,
    SubgroupMemory = 0x80,
    WorkgroupMemory = 0x100,
    CrossWorkgroupMemory = 0x200
  };
};
} // namespace __spv

template <class T> T __spirv_GroupNonUniformBroadcast(__spv::Scope::Flag, T, unsigned) noexcept;
template <class T> T __spirv_GroupNonUniformShuffle(__spv::Scope::Flag, T, unsigned) noexcept;
template <class T> T __spirv_GroupNonUniformShuffleUp(__spv::Scope::Flag, T, unsigned) noexcept;
template <class T> T __spirv_GroupNonUniformShuffleDown(__spv::Scope::Flag, T, unsigned) noexcept;
template <class T> T __spirv_GroupNonUniformShuffleXor(__spv::Scope::Flag, T, unsigned) noexcept;
template <class T> T __spirv_SubgroupShuffleINTEL(T, std::uint32_t) noexcept;
template <class T> T __spirv_SubgroupShuffleXorINTEL(T, std::uint32_t) noexcept;
void __spirv_ControlBarrier(__spv::Scope::Flag, __spv::Scope::Flag, std::uint32_t) noexcept;
void __spirv_MemoryBarrier(__spv::Scope::Flag, std::uint32_t) noexcept;

#endif
