; RUN CHECK range 1 avx512x16 cut
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: llvm.masked
; CHECK: load <32 x i32>
; CHECK-NOT: {{llvm.masked|load <}}
; CHECK: store <32 x
; CHECK-NOT: llvm.masked
; CHECK: {{^}}}
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %real.at = getelementptr [2 x float], ptr %from, i64 %i
  %imaginary.at = getelementptr i8, ptr %real.at, i64 4
  %real = load float, ptr %real.at
  %imaginary = load float, ptr %imaginary.at
  %sum = fadd float %real, %imaginary
  %difference = fsub float %real, %imaginary
  store float %sum, ptr %real.at
  store float %difference, ptr %imaginary.at
  ret void
}
