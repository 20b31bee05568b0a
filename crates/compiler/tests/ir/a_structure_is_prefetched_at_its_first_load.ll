; The lowest field is loaded last, and its address is not there yet at the first.
; RUN CHECK range 1 avx512x16 cut
; CHECK: llvm.prefetch
; CHECK: load <32 x i32>
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %even = shl nuw nsw i64 %i, 1
  %odd = or disjoint i64 %even, 1
  %second.at = getelementptr i32, ptr %data, i64 %odd
  %second = load i32, ptr %second.at
  %first.at = getelementptr i32, ptr %data, i64 %even
  %first = load i32, ptr %first.at
  %sum = add i32 %first, %second
  store i32 %sum, ptr %second.at
  ret void
}
