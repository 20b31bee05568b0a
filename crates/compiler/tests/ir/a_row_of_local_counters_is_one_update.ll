; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK: load <16 x i32>
; CHECK-NEXT: add <16 x i32>
; CHECK-NEXT: store <16 x i32>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %memory = call ptr @__falx_local_memory()
  %local = call i64 @__falx_local_id(i32 0)
  %at = getelementptr i32, ptr %memory, i64 %local
  call i32 @__falx_atomic_u32(i32 3, ptr %at, i32 1, i32 0, i32 2)
  ret void
}
