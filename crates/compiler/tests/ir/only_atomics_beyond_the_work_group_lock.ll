; RUN CPU nd_range 1 avx2x1 assembly 1 1 1
; CPU: lock
; CPU-NOT: lock

; RUN GPU nd_range 1 sm_90 assembly 64 1 1
; GPU: atom{{(.relaxed.cta)?}}.shared.add.u32
; GPU: fence.acq_rel.gpu
; GPU: atom.relaxed.sys{{(.global)?}}.add.u32
; GPU: fence.acq_rel.gpu
define void @kernel(ptr %closure) {
  %total = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  %old = call i32 @__falx_atomic_u32(i32 3, ptr %local, i32 1, i32 0, i32 4)
  call i32 @__falx_atomic_u32(i32 3, ptr %total, i32 %old, i32 3, i32 3)
  ret void
}
