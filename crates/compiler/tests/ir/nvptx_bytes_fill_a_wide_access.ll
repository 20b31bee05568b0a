; RUN CHECK range 1 sm_90 assembly
; FACTS CHECK 4000000 @0
; CHECK: // falx: items=16 axis=0
; CHECK-LABEL: _coarse(
; CHECK: ld.global.v{{4.b32|2.b64}}
; CHECK: st.global.v{{4.b32|2.b64}}
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i8, ptr %data, i64 %i
  %x = load i8, ptr %at
  %y = add i8 %x, 1
  store i8 %y, ptr %at
  ret void
}
