; RUN CHECK range 1 avx512x16 cut
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: gather
; CHECK: load <16 x i32>
; CHECK-NOT: gather
; CHECK: load <16 x i32>
; CHECK-NOT: gather
; CHECK: store <16 x i32>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %row.at = getelementptr i8, ptr %closure, i64 16
  %row = load i64, ptr %row.at
  %i = call i64 @__falx_global_id(i32 0)
  %high = shl i64 %row, 8
  %set = or i64 %high, %i
  %flipped = xor i64 %i, 64
  %x.at = getelementptr i32, ptr %from, i64 %set
  %y.at = getelementptr i32, ptr %from, i64 %flipped
  %x = load i32, ptr %x.at
  %y = load i32, ptr %y.at
  %sum = add i32 %x, %y
  %out = getelementptr i32, ptr %to, i64 %i
  store i32 %sum, ptr %out
  ret void
}
