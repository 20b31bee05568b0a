; RUN CHECK nd_range 1 avx512x16 optimised 64 1 1
; CHECK: fadd <16 x float> %[[A:[0-9a-z.]+]], %[[A]]
; CHECK-NEXT: fadd <16 x float> %[[B:[0-9a-z.]+]], %[[B]]
; CHECK-NEXT: fadd <16 x float> %[[C:[0-9a-z.]+]], %[[C]]
; CHECK-NEXT: fadd <16 x float> %[[D:[0-9a-z.]+]], %[[D]]
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  call void @__falx_barrier(i32 1)
  %s0 = load float, ptr %at
  %s1 = fadd float %s0, %s0
  %s2 = fadd float %s1, %s0
  %s3 = fadd float %s2, %s0
  %s4 = fadd float %s3, %s0
  %s5 = fadd float %s4, %s0
  %s6 = fadd float %s5, %s0
  %s7 = fadd float %s6, %s0
  %s8 = fadd float %s7, %s0
  %s9 = fadd float %s8, %s0
  %s10 = fadd float %s9, %s0
  %s11 = fadd float %s10, %s0
  %s12 = fadd float %s11, %s0
  store float %s12, ptr %at
  ret void
}
