; RUN CHECK single 1 sm_90 only=sincos
; CHECK: call [2 x float] @falx.libm.sin_and_cosf(float %x)
; CHECK-NOT: call {{.*}}(float %x)
define float @falx.libm.sinf(float %x) {
  ret float %x
}
define float @falx.libm.cosf(float %x) {
  ret float %x
}
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load float, ptr %data
  %cosine = call float @falx.libm.cosf(float %x)
  %twice = fadd float %cosine, %cosine
  %sine = call float @falx.libm.sinf(float %x)
  %sum = fadd float %twice, %sine
  store float %sum, ptr %data
  ret void
}
