; RUN CHECK range 1 avx512 settle-rounding
; CHECK-NOT: {{fast|reassoc|contract|fmuladd.f32\(float %}}
; CHECK-DAG: call float @llvm.fma.f32
; CHECK-DAG: call float @__falx_rsqrt_f32
; CHECK: ret void
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %from, i64 %i
  %x = load float, ptr %at
  %root = call fast float @llvm.sqrt.f32(float %x)
  %y = uitofp i64 %i to float
  %quotient = fdiv fast float %y, %root
  %square = fmul fast float %x, %x
  %sum = fadd fast float %quotient, %square
  %out = getelementptr float, ptr %to, i64 %i
  store float %sum, ptr %out
  ret void
}
