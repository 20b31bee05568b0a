; RUN CHECK range 1 avx2 maths-forms
; CHECK: [[ROUGH:%.*]] = call float @falx.libm.rough_sin(
; CHECK: [[PRECISE:%.*]] = call float @falx.libm.cosf(float [[ROUGH]])
; CHECK: [[SQUARE:%.*]] = fmul float [[PRECISE]], [[PRECISE]]
; CHECK: fmul float [[SQUARE]], [[PRECISE]]
; CHECK: call float @falx.libm.powf(float {{.*}}, float 2.250000e+00)
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %rough = call afn float @llvm.sin.f32(float %x)
  %precise = call float @llvm.cos.f32(float %rough)
  %cube = call float @llvm.pow.f32(float %precise, float 3.0)
  %y = call float @llvm.pow.f32(float %cube, float 2.25)
  store float %y, ptr %at
  ret void
}
