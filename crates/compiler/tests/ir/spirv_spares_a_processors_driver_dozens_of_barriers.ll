; RUN CPU nd_range 1 spirv16cpu assembly
; CPU: OpAtomicLoad

; RUN GPU nd_range 1 spirv16 assembly
; GPU-NOT: OpAtomicLoad
; GPU-COUNT-25: OpControlBarrier
define void @kernel(ptr %closure) {
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  call void @__falx_barrier(i32 1)
  ret void
}
