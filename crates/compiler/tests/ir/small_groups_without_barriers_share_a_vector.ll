; RUN CHECK nd_range 1 avx512 cut 2 1 1
; CHECK-LABEL: define i32 @falx.step.Flat.64.optimistic(
; CHECK-NOT: scatter
; CHECK: store <64 x i32>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %group = call i64 @__falx_group_id(i32 0)
  %local = call i64 @__falx_local_id(i32 0)
  %narrow.group = trunc i64 %group to i32
  %narrow.local = trunc i64 %local to i32
  %first = mul i32 %narrow.group, 2
  %own = add i32 %first, %narrow.local
  %at = getelementptr i32, ptr %to, i32 %own
  store i32 %own, ptr %at
  ret void
}
declare i64 @__falx_group_id(i32)
