; RUN CHECK range 1 avx512x16 cut
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: x i8>, ptr
; CHECK: load <16 x i32>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %red.at = getelementptr [4 x i8], ptr %from, i64 %i, i64 0
  %alpha.at = getelementptr [4 x i8], ptr %from, i64 %i, i64 3
  %red = load i8, ptr %red.at
  %alpha = load i8, ptr %alpha.at
  %sum = add i8 %red, %alpha
  %out = getelementptr i8, ptr %to, i64 %i
  store i8 %sum, ptr %out
  ret void
}
