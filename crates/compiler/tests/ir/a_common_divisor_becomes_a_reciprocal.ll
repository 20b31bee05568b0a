; RUN CHECK range 1 avx512x16 cut
; CHECK: fdiv {{(nnan )?}}double 1.0
; CHECK-NOT: fdiv {{(nnan )?}}<
; CHECK: fmul {{(nnan )?}}<16 x double>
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
  %by = trunc i64 %n to i32
  %quotient = sdiv i32 %x, %by
  %out = getelementptr i32, ptr %to, i64 %i
  store i32 %quotient, ptr %out
  ret void
}
