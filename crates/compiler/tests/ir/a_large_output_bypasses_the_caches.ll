; RUN CHECK range 1 avx512 assembly
; CHECK: __falx_cache_bytes
; CHECK-DAG: prefetcht0
; CHECK-DAG: vmovnt
; CHECK-DAG: sfence
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %source = getelementptr i32, ptr %from, i64 %i
  %value = load i32, ptr %source
  %target = getelementptr i32, ptr %to, i64 %i
  store i32 %value, ptr %target
  ret void
}
