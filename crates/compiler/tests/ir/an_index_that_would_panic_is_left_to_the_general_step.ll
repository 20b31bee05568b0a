; RUN CHECK range 1 avx512 cut
; PANICS
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: cttz
; CHECK: @llvm.expect.i1(i1 false, i1 false)
; CHECK-NOT: cttz
; CHECK: {{^}}}
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %length.at = getelementptr i8, ptr %closure, i64 8
  %length = load i64, ptr %length.at
  %i = call i64 @__falx_global_id(i32 0)
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %inside, label %fail
inside:
  %at = getelementptr i32, ptr %data, i64 %i
  store i32 1, ptr %at
  ret void
fail:
  call void @__assert_fail(ptr null, ptr null, i32 1, ptr null)
  unreachable
}
