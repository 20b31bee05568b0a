; RUN CHECK range 1 avx512 cut
; CHECK-NOT: gather
; CHECK-COUNT-16: load <3 x i32>
; CHECK-NOT: gather
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %pick.at = getelementptr i64, ptr %to, i64 %i
  %pick = load i64, ptr %pick.at
  %x.at = getelementptr [4 x float], ptr %from, i64 %pick, i64 0
  %y.at = getelementptr [4 x float], ptr %from, i64 %pick, i64 1
  %z.at = getelementptr [4 x float], ptr %from, i64 %pick, i64 2
  %x = load float, ptr %x.at
  %y = load float, ptr %y.at
  %z = load float, ptr %z.at
  %sum = call float @llvm.fma.f32(float %x, float %y, float %z)
  %out = getelementptr float, ptr %to, i64 %i
  store float %sum, ptr %out
  ret void
}
