; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK: icmp {{.*}} i{{32|64}} %
; CHECK-DAG: store <16 x i32> splat (i32 1)
; CHECK-DAG: @llvm.masked.scatter
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %id = call i64 @__falx_global_id(i32 0)
  %i = trunc i64 %id to i32
  %at = getelementptr i32, ptr %data, i32 %i
  store i32 1, ptr %at
  ret void
}
