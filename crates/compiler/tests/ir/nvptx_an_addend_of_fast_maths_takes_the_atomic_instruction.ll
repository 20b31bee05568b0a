; RUN CHECK nd_range 1 sm_90 assembly 64 1 1
; CHECK-NOT: cas
; CHECK: atom{{(.relaxed.gpu)?}}.global.add.f32
; CHECK-NOT: cas
declare float @__falx_atomic_f32(i32, ptr, float, i32, i32)
define void @kernel(ptr %closure) {
  %total = load ptr, ptr %closure
  %lane = call i64 @__falx_local_id(i32 0)
  %next = getelementptr float, ptr %total, i64 %lane
  %read = load float, ptr %next
  %quick = fmul afn float %read, 42.0
  call float @__falx_atomic_f32(i32 3, ptr %next, float %quick, i32 0, i32 3)
  ret void
}
