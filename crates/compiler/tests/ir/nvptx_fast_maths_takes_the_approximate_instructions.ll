; RUN CHECK single 1 sm_90 assembly
; CHECK: ex2.approx.ftz.f32
; CHECK: lg2.approx.ftz.f32
; CHECK: sin.approx.ftz.f32
; CHECK: tanh.approx.f32
; CHECK: rsqrt.approx.ftz.f32
; CHECK: rcp.approx.ftz.f32
; What does not allow them stays exact.
; CHECK: sqrt.rn.f32
; CHECK: div.rn.f32
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load float, ptr %data
  %a = call afn float @llvm.exp.f32(float %x)
  %b = call afn float @llvm.log.f32(float %a)
  %c = call afn float @llvm.sin.f32(float %b)
  %d = call afn float @llvm.tanh.f32(float %c)
  %root = call afn float @llvm.sqrt.f32(float %d)
  %e = fdiv afn float %x, %root
  %f = fdiv afn float %x, %e
  %g = call float @llvm.sqrt.f32(float %f)
  %h = fdiv float %x, %g
  store float %h, ptr %data
  ret void
}
