; RUN CHECK range 1 avx512 widened
; CHECK: fmul {{(nnan )?}}<64 x float>
; RUN TWO range 1 avx512 widened
; CHOOSE TWO lanes=32
; TWO: fmul {{(nnan )?}}<32 x float>
; RUN ONE range 1 avx512 cut
; CHOOSE ONE lanes=1
; ONE: define i32 @falx.step.Range.1(
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %x = uitofp i64 %i to float
  %y = fmul float %x, %x
  %out = getelementptr float, ptr %to, i64 %i
  store float %y, ptr %out
  ret void
}
