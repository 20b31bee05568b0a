; RUN CPU range 1 avx512x16 optimised
; CPU-NOT: gather
; CPU: load <16 x float>
; CPU: store <16 x float>
; CPU: @llvm.masked.load.v16f32
; CPU-NOT: scatter

; RUN GPU range 1 sm_90 assembly
; GPU: .entry falx_name(
; GPU-NOT: .local
; GPU: ld.global.b32
; GPU: st.global.b32
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %y = fadd float %x, 1.0
  store float %y, ptr %at
  ret void
}
