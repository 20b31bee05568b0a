; RUN CHECK range 1 avx512 cut
; CHECK-NOT: falx.defer
; CHECK: atomicrmw
; CHECK-NOT: falx.defer
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %source = getelementptr i8, ptr %from, i64 %i
  %byte = load i8, ptr %source
  %bin = zext i8 %byte to i64
  %counter = getelementptr i32, ptr %to, i64 %bin
  atomicrmw add ptr %counter, i32 1 monotonic
  %seen = load i8, ptr %to
  store i8 %seen, ptr %source
  ret void
}
