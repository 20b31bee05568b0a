; RUN CHECK range 2 avx512x16 cut
; CHECK-NOT: {{gather|scatter}}
; CHECK: masked.store.v16f32
; RUN LAST range 2 avx512x16 cut
; CHOOSE LAST axis-order=0
; LAST: scatter
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %j = call i64 @__falx_global_id(i32 1)
  %row = mul i64 %i, %n
  %index = add i64 %row, %j
  %at = getelementptr float, ptr %to, i64 %index
  store float 1.0, ptr %at
  ret void
}
