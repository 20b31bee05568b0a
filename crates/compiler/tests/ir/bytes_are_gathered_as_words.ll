; RUN CHECK range 1 avx512x16 cut
; CHECK: masked.gather.v16i32
; Without gathers, lanes that are masked off read zeros, and need no branches.
; RUN AVX2 range 1 avx2x8 cut
; AVX2: select {{.*}}@falx.zeros
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %index = mul i64 %i, %n
  %at = getelementptr i8, ptr %from, i64 %index
  %x = load i8, ptr %at
  %out = getelementptr i8, ptr %to, i64 %i
  store i8 %x, ptr %out
  ret void
}
