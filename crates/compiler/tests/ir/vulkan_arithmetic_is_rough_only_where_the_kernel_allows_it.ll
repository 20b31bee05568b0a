; RUN CHECK single 1 vulkan32 assembly
; CHECK: Exp2
; An angle is brought within the range for which Vulkan bounds the error.
; CHECK-COUNT-2: Fma
; CHECK: Sin
; CHECK: InverseSqrt
; CHECK-NOT: Fma
; An exact quotient is corrected by its remainder.
; CHECK: OpFDiv
; CHECK-COUNT-2: Fma
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load float, ptr %data
  %a = call afn float @llvm.exp.f32(float %x)
  %b = call afn float @llvm.sin.f32(float %a)
  %root = call afn float @llvm.sqrt.f32(float %b)
  %c = fdiv afn float %x, %root
  %d = fdiv float %x, %c
  store float %d, ptr %data
  ret void
}
