; RUN CHECK range 1 avx512x16 widened
; CHECK-NOT: gather
; CHECK: @llvm.masked.load.v48f32
; CHECK: shufflevector <16 x float> {{.*}} <i32 0, i32 3, i32 6,
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %y.at = getelementptr { float, float, float }, ptr %data, i64 %i, i32 1
  %y = load float, ptr %y.at
  %out = getelementptr float, ptr %data, i64 %i
  store float %y, ptr %out
  ret void
}
