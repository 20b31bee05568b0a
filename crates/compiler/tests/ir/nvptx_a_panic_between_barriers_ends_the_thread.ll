; RUN CHECK nd_range 1 sm_90 assembly 256 1 1
; FACTS CHECK 1048576
; PANICS
; CHECK: // falx: items=4 axis=0 loops=0
; CHECK-LABEL: _coarse(
; CHECK: bar.sync
@text = constant [2 x i8] c"x\00"
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %x = load i32, ptr %at
  %is_valid = icmp ult i32 %x, 100
  br i1 %is_valid, label %work, label %fail
fail:
  call void @__assert_fail(ptr @text, ptr @text, i32 1, ptr @text)
  unreachable
work:
  call void @__falx_barrier(i32 1)
  store i32 1, ptr %at
  ret void
}
