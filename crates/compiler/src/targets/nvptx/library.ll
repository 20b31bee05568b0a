; What kernels may call that neither LLVM nor libdevice provides on NVIDIA GPUs.

define linkonce_odr float @__falx_rsqrt_f32(float %x) alwaysinline {
  %y = call float @llvm.nvvm.rsqrt.approx.f(float %x)
  ret float %y
}

define linkonce_odr double @__falx_rsqrt_f64(double %x) alwaysinline {
  %y = call double @llvm.nvvm.rsqrt.approx.d(double %x)
  ret double %y
}

define linkonce_odr float @falx.tanh.approx(float %x) alwaysinline {
  %y = call afn float @llvm.tanh.f32(float %x)
  ret float %y
}

declare void @falx.libm.sincosf(float, ptr, ptr)
define linkonce_odr [2 x float] @falx.libm.sin_and_cosf(float %x) alwaysinline {
  %sine = alloca [2 x float]
  %cosine = getelementptr float, ptr %sine, i64 1
  call void @falx.libm.sincosf(float %x, ptr %sine, ptr %cosine)
  %both = load [2 x float], ptr %sine
  ret [2 x float] %both
}

declare void @falx.libm.sincos(double, ptr, ptr)
define linkonce_odr [2 x double] @falx.libm.sin_and_cos(double %x) alwaysinline {
  %sine = alloca [2 x double]
  %cosine = getelementptr double, ptr %sine, i64 1
  call void @falx.libm.sincos(double %x, ptr %sine, ptr %cosine)
  %both = load [2 x double], ptr %sine
  ret [2 x double] %both
}
