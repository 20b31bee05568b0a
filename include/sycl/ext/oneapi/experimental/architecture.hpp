// The architectures of sycl_ext_oneapi_device_architecture.
#pragma once

#include <cstdint>

namespace sycl {
inline namespace _V1 {

namespace ext::oneapi::experimental {

// The upper half is the family, and within one a later architecture is greater.
// clang-format off
enum class architecture : std::uint32_t {
  unknown = 0,
  x86_64 = 1 << 16, intel_cpu_spr, intel_cpu_gnr, intel_cpu_dmr,
  intel_gpu_bdw = 2 << 16, intel_gpu_skl, intel_gpu_kbl, intel_gpu_cfl, intel_gpu_apl,
  intel_gpu_glk, intel_gpu_whl, intel_gpu_aml, intel_gpu_cml, intel_gpu_icllp, intel_gpu_ehl,
  intel_gpu_tgllp, intel_gpu_rkl, intel_gpu_adl_s, intel_gpu_adl_p, intel_gpu_adl_n,
  intel_gpu_dg1, intel_gpu_acm_g10, intel_gpu_acm_g11, intel_gpu_acm_g12, intel_gpu_pvc,
  intel_gpu_pvc_vg, intel_gpu_mtl_u, intel_gpu_mtl_h, intel_gpu_arl_h, intel_gpu_bmg_g21,
  intel_gpu_bmg_g31, intel_gpu_lnl_m, intel_gpu_ptl_h, intel_gpu_ptl_u, intel_gpu_wcl,
  nvidia_gpu_sm_50 = (3 << 16) + 500, nvidia_gpu_sm_52 = (3 << 16) + 520,
  nvidia_gpu_sm_53 = (3 << 16) + 530, nvidia_gpu_sm_60 = (3 << 16) + 600,
  nvidia_gpu_sm_61 = (3 << 16) + 610, nvidia_gpu_sm_62 = (3 << 16) + 620,
  nvidia_gpu_sm_70 = (3 << 16) + 700, nvidia_gpu_sm_72 = (3 << 16) + 720,
  nvidia_gpu_sm_75 = (3 << 16) + 750, nvidia_gpu_sm_80 = (3 << 16) + 800,
  nvidia_gpu_sm_86 = (3 << 16) + 860, nvidia_gpu_sm_87 = (3 << 16) + 870,
  nvidia_gpu_sm_89 = (3 << 16) + 890, nvidia_gpu_sm_90 = (3 << 16) + 900,
  nvidia_gpu_sm_90a = (3 << 16) + 901,
  amd_gpu_gfx700 = 4 << 16, amd_gpu_gfx701, amd_gpu_gfx702, amd_gpu_gfx703, amd_gpu_gfx704,
  amd_gpu_gfx705, amd_gpu_gfx801, amd_gpu_gfx802, amd_gpu_gfx803, amd_gpu_gfx805, amd_gpu_gfx810,
  amd_gpu_gfx900, amd_gpu_gfx902, amd_gpu_gfx904, amd_gpu_gfx906, amd_gpu_gfx908, amd_gpu_gfx909,
  amd_gpu_gfx90a, amd_gpu_gfx90c, amd_gpu_gfx940, amd_gpu_gfx941, amd_gpu_gfx942, amd_gpu_gfx1010,
  amd_gpu_gfx1011, amd_gpu_gfx1012, amd_gpu_gfx1013, amd_gpu_gfx1030, amd_gpu_gfx1031,
  amd_gpu_gfx1032, amd_gpu_gfx1033, amd_gpu_gfx1034, amd_gpu_gfx1035, amd_gpu_gfx1036,
  amd_gpu_gfx1100, amd_gpu_gfx1101, amd_gpu_gfx1102, amd_gpu_gfx1103, amd_gpu_gfx1150,
  amd_gpu_gfx1151, amd_gpu_gfx1200, amd_gpu_gfx1201,
  intel_gpu_bxt = intel_gpu_apl, intel_gpu_icl = intel_gpu_icllp, intel_gpu_jsl = intel_gpu_ehl,
  intel_gpu_tgl = intel_gpu_tgllp, intel_gpu_rpl_s = intel_gpu_adl_s,
  intel_gpu_dg2_g10 = intel_gpu_acm_g10, intel_gpu_dg2_g11 = intel_gpu_acm_g11,
  intel_gpu_dg2_g12 = intel_gpu_acm_g12, intel_gpu_mtl_s = intel_gpu_mtl_u,
  intel_gpu_arl_u = intel_gpu_mtl_u, intel_gpu_arl_s = intel_gpu_mtl_u,
  intel_gpu_8_0_0 = intel_gpu_bdw, intel_gpu_9_0_9 = intel_gpu_skl,
  intel_gpu_9_1_9 = intel_gpu_kbl, intel_gpu_9_2_9 = intel_gpu_cfl,
  intel_gpu_9_3_0 = intel_gpu_apl, intel_gpu_9_4_0 = intel_gpu_glk,
  intel_gpu_9_5_0 = intel_gpu_whl, intel_gpu_9_6_0 = intel_gpu_aml,
  intel_gpu_9_7_0 = intel_gpu_cml, intel_gpu_11_0_0 = intel_gpu_icllp,
  intel_gpu_11_2_0 = intel_gpu_ehl, intel_gpu_12_0_0 = intel_gpu_tgllp,
  intel_gpu_12_1_0 = intel_gpu_rkl, intel_gpu_12_2_0 = intel_gpu_adl_s,
  intel_gpu_12_3_0 = intel_gpu_adl_p, intel_gpu_12_4_0 = intel_gpu_adl_n,
  intel_gpu_12_10_0 = intel_gpu_dg1, intel_gpu_12_55_8 = intel_gpu_acm_g10,
  intel_gpu_12_56_5 = intel_gpu_acm_g11, intel_gpu_12_57_0 = intel_gpu_acm_g12,
  intel_gpu_12_60_7 = intel_gpu_pvc, intel_gpu_12_61_7 = intel_gpu_pvc_vg,
  intel_gpu_12_70_4 = intel_gpu_mtl_u, intel_gpu_12_71_4 = intel_gpu_mtl_h,
  intel_gpu_12_74_4 = intel_gpu_arl_h, intel_gpu_20_1_4 = intel_gpu_bmg_g21,
  intel_gpu_20_2_0 = intel_gpu_bmg_g31, intel_gpu_20_4_4 = intel_gpu_lnl_m,
  intel_gpu_30_0_4 = intel_gpu_ptl_h, intel_gpu_30_1_1 = intel_gpu_ptl_u,
  intel_gpu_30_3_0 = intel_gpu_wcl,
};
// clang-format on

enum class arch_category { intel_gpu = 2, nvidia_gpu, amd_gpu };

} // namespace ext::oneapi::experimental

namespace detail {

using architecture = ext::oneapi::experimental::architecture;

// `number` is as `__falx_architecture` gives it.
constexpr architecture architecture_of(std::uint32_t number) {
  return static_cast<architecture>(number <= 1 ? number << 16 : (3 << 16) + 10 * number);
}
constexpr std::uint32_t architecture_family(architecture which) {
  return static_cast<std::uint32_t>(which) >> 16;
}

constexpr bool matches(architecture which, architecture wanted) { return which == wanted; }
constexpr bool matches(architecture which, ext::oneapi::experimental::arch_category wanted) {
  return architecture_family(which) == static_cast<std::uint32_t>(wanted);
}

} // namespace detail

} // namespace _V1
} // namespace sycl
