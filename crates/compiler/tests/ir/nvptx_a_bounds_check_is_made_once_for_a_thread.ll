; RUN CHECK range 1 sm_90 assembly
; FACTS CHECK 1000000 @0 1000000
; CHECK-LABEL: _coarse(
; CHECK: ld.global.v4.b32
; CHECK: st.global.v4.b32
@text = constant [2 x i8] c"x\00"
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %length.at = getelementptr i8, ptr %closure, i64 8
  %length = load i64, ptr %length.at
  %i = call i64 @__falx_global_id(i32 0)
  %inside = icmp ult i64 %i, %length
  br i1 %inside, label %work, label %fail
fail:
  call void @__assert_fail(ptr @text, ptr @text, i32 1, ptr @text)
  unreachable
work:
  %at = getelementptr i32, ptr %data, i64 %i
  %x = load i32, ptr %at
  %y = mul i32 %x, 3
  store i32 %y, ptr %at
  ret void
}
