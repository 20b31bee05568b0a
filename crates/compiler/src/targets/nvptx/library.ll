; What kernels may call that neither LLVM nor libdevice provides on NVIDIA GPUs.

define linkonce_odr float @__falx_rsqrt_f32(float %x) alwaysinline {
  %y = call float @llvm.nvvm.rsqrt.approx.f(float %x)
  ret float %y
}

define linkonce_odr double @__falx_rsqrt_f64(double %x) alwaysinline {
  %root = call double @llvm.sqrt.f64(double %x)
  %y = fdiv double 1.0, %root
  ret double %y
}
