; The assembler may fuse only instructions that lack `.rn`.
; RUN CHECK single 1 sm_90 assembly
; CHECK-NOT: {{(mul|add|sub)\.f32}}
; CHECK: fma.rn.f32
; CHECK-NEXT: mul.rn.f32
; CHECK-NEXT: add.rn.f32
; CHECK-NEXT: mul.rn.f32
; CHECK-NOT: {{(mul|add|sub)\.f32}}
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load float, ptr %data
  %square = fmul contract float %x, %x
  %fused = fadd contract float %square, 1.0
  %strict = fmul float %fused, %x
  %sum = fadd contract float %strict, 2.0
  %last = fmul fast float %sum, %x
  store float %last, ptr %data
  ret void
}
