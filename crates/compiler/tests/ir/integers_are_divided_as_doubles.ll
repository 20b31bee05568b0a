; RUN CHECK range 1 avx512x16 cut
; CHECK-LABEL: define {{.*}}step
; CHECK-NOT: udiv <
; CHECK: fdiv <16 x double>
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %x = load i32, ptr %at
  %quotient = udiv i32 1000, %x
  store i32 %quotient, ptr %at
  ret void
}
