; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK-NOT: {{gather|scatter}}
; CHECK: store <16 x float>
; CHECK-NOT: {{gather|scatter}}
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  call void @__falx_barrier(i32 1)
  %local = call i64 @__falx_local_id(i32 0)
  %own = trunc i64 %local to i32
  %offset = load i32, ptr %n.at
  %index = add nsw i32 %own, %offset
  %source = getelementptr float, ptr %from, i32 %index
  %x = load float, ptr %source
  %high = shl i64 %local, 32
  %before = add i64 %high, -4294967296
  %wide = ashr exact i64 %before, 32
  %at = getelementptr float, ptr %to, i64 %wide
  store float %x, ptr %at
  ret void
}
