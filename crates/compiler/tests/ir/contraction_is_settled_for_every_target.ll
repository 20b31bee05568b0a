; RUN CHECK range 1 avx2 contraction
; CHECK: fneg float
; CHECK-NEXT: call float @llvm.fmuladd.f32
; CHECK-NOT: contract
; CHECK: fmul float
; CHECK-NEXT: fadd float
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load float, ptr %data
  %square = fmul contract float %x, %x
  %fused = fsub contract float 1.0, %square
  %strict = fmul float %fused, %x
  %sum = fadd contract float %strict, 2.0
  store float %sum, ptr %data
  ret void
}
