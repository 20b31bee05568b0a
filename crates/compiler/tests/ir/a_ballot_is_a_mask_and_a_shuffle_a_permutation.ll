; RUN CHECK nd_range 1 avx512 cut 64 1 1
; CHECK: bitcast <16 x i1> {{.*}} to i16
; CHECK: permvar.si.512
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %from, i64 %i
  %x = load i32, ptr %at
  %votes = call i64 @__falx_ballot(i64 0, i32 %x)
  %narrow = trunc i64 %votes to i32
  %source = xor i32 %x, %narrow
  %other = call i32 @__falx_shuffle_u32(i32 %x, i32 %source)
  %out = getelementptr i32, ptr %to, i64 %i
  store i32 %other, ptr %out
  ret void
}
declare i64 @__falx_ballot(i64, i32)
declare i32 @__falx_shuffle_u32(i32, i32)
