; RUN CHECK range 1 avx512x16 cut
; RUN AVX2 range 1 avx2x8 cut
; CHECK-NOT: udiv <16 x i64>
; CHECK-COUNT-2: fptoui <16 x double>
; CHECK-NOT: udiv <16 x i64>
; AVX2: udiv <8 x i64>
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %by.at = getelementptr i8, ptr %closure, i64 8
  %by = load i64, ptr %by.at
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i64, ptr %data, i64 %i
  %x = load i64, ptr %at
  %quotient = udiv i64 %x, %by
  store i64 %quotient, ptr %at
  ret void
}
