; RUN CHECK nd_range 1 avx512 cut 16 1 1
; CHECK: define i32 @falx.step.Rows.16(
; CHECK: atomicrmw add ptr %{{[0-9]+}}, i32 16
; CHECK-NOT: atomicrmw
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %place = call i32 @__falx_atomic_u32(i32 3, ptr %data, i32 1, i32 0, i32 3)
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  store i32 %place, ptr %at
  ret void
}
