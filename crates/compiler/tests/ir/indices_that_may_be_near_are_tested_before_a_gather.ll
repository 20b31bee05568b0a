; RUN CHECK range 1 avx512x16 cut
; CHECK-DAG: permvar.si.512
; CHECK-DAG: masked.gather
; RUN AVX2 range 1 avx2x8 cut
; AVX2: avx2.permd
; RUN FAR range 1 avx512x16 cut
; CHOOSE FAR near=0
; FAR-NOT: permvar
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %third = udiv i64 %i, 3
  %at = getelementptr float, ptr %from, i64 %third
  %x = load float, ptr %at
  %out = getelementptr float, ptr %to, i64 %i
  store float %x, ptr %out
  ret void
}
