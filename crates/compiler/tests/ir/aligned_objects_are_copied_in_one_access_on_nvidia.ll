; RUN CHECK single 1 sm_90 assembly
; CHECK: ld.global.v{{[24]}}.b
; CHECK: st.shared.v{{[24]}}.b
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to = call ptr @__falx_local_memory()
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 16 %from, i64 16, i1 false)
  ret void
}
