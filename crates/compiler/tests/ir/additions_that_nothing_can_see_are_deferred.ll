; RUN CHECK range 1 avx512 cut
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: atomicrmw
; CHECK: call void @falx.defer(
; CHECK-NOT: atomicrmw
; CHECK: {{^}}}
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %source = getelementptr i8, ptr %from, i64 %i
  %byte = load i8, ptr %source
  %bin = zext i8 %byte to i64
  %counter = getelementptr i32, ptr %to, i64 %bin
  atomicrmw add ptr %counter, i32 1 monotonic
  ret void
}
