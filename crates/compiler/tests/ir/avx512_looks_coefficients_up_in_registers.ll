; RUN WIDE range 1 avx512 assembly
; WIDE-DAG: vgetmantps
; WIDE-DAG: vscalefps
; WIDE-DAG: vpermps

; RUN NARROW range 1 avx2 assembly
; NARROW-NOT: vpermps
declare float @erff(float)
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %logarithm = call float @llvm.log.f32(float %x)
  %error = call float @erff(float %logarithm)
  %y = call float @llvm.exp.f32(float %error)
  store float %y, ptr %at
  ret void
}
