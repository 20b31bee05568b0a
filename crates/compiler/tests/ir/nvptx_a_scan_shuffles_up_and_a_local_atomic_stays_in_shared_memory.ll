; RUN CHECK nd_range 1 sm_90 assembly 32 1 1
; CHECK-COUNT-5: shfl.sync.up.b32
; CHECK: atom{{.*}}.shared.add.u32
declare i32 @__falx_scan_u32(i32, i32, i32, i32)
define void @kernel(ptr %closure) {
  %i = call i64 @__falx_local_id(i32 0)
  %x = trunc i64 %i to i32
  %sum = call i32 @__falx_scan_u32(i32 0, i32 0, i32 1, i32 %x)
  %local = call ptr @__falx_local_memory()
  %at = getelementptr i32, ptr %local, i64 %i
  %old = call i32 @__falx_atomic_u32(i32 3, ptr %at, i32 %sum, i32 0, i32 2)
  ret void
}
