; RUN CHECK nd_range 1 avx512x16 cut 256 1 1
; CHECK: call void @falx.partials.clear
; CHECK-NOT: shufflevector <8
; CHECK: add <16 x i32>
; CHECK: call void @falx.partials.fold
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %from, i64 %i
  %x = load i32, ptr %at
  %sum = call i32 @__falx_reduce_u32(i32 1, i32 0, i32 %x)
  %out = getelementptr i32, ptr %to, i64 %i
  store i32 %sum, ptr %out
  ret void
}
