; RUN CHECK range 1 avx512 cut
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK: fdiv <64 x float>
; CHECK-LABEL: define i32 @falx.step
; CHECK: fdiv <16 x float>
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %s0 = load float, ptr %at
  %s1 = fdiv float %s0, %s0
  %s2 = fdiv float %s0, %s1
  %s3 = fdiv float %s0, %s2
  %s4 = fdiv float %s0, %s3
  %s5 = fdiv float %s0, %s4
  %s6 = fdiv float %s0, %s5
  %s7 = fdiv float %s0, %s6
  %s8 = fdiv float %s0, %s7
  %s9 = fdiv float %s0, %s8
  %s10 = fdiv float %s0, %s9
  %s11 = fdiv float %s0, %s10
  %s12 = fdiv float %s0, %s11
  %s13 = fdiv float %s0, %s12
  %s14 = fdiv float %s0, %s13
  %s15 = fdiv float %s0, %s14
  %s16 = fdiv float %s0, %s15
  %s17 = fdiv float %s0, %s16
  %s18 = fdiv float %s0, %s17
  %s19 = fdiv float %s0, %s18
  %s20 = fdiv float %s0, %s19
  store float %s20, ptr %at
  ret void
}
