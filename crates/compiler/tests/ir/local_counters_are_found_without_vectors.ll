; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK-NOT: {{extractelement|atomicrmw}}
; CHECK-COUNT-16: load i8
; CHECK-NOT: {{extractelement|atomicrmw}}
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %source = getelementptr i8, ptr %from, i64 %i
  %byte = load i8, ptr %source
  %bin = zext i8 %byte to i64
  %local = call ptr @__falx_local_memory()
  %counter = getelementptr i32, ptr %local, i64 %bin
  atomicrmw add ptr %counter, i32 1 monotonic
  ret void
}
