; RUN CHECK range 2 avx512 driver
; CHECK: %tile.next = add {{.*}}, 64
; RUN ROWS range 2 avx512 driver
; CHOOSE ROWS tiles=0
; ROWS-NOT: %tile.next
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %j = call i64 @__falx_global_id(i32 1)
  %source = getelementptr [1024 x float], ptr %from, i64 %i, i64 %j
  %x = load float, ptr %source
  %at = getelementptr [1024 x float], ptr %to, i64 %j, i64 %i
  store float %x, ptr %at
  ret void
}
