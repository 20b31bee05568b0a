; RUN CHECK range 2 sm_90 assembly
; CHECK: // falx: {{.*}} width=8
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = call i64 @__falx_global_id(i32 0)
  %y = call i64 @__falx_global_id(i32 1)
  %row = mul i64 %x, 1000
  %index = add i64 %row, %y
  %at = getelementptr i32, ptr %data, i64 %index
  store i32 1, ptr %at
  ret void
}
