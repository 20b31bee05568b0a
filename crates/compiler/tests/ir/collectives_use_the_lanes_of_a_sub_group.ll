; RUN CPU nd_range 1 avx2 cut 64 1 1
; CPU: define i32 @falx.step.Rows.8(
; CPU: add <4 x i32>
; CPU-NOT: ret i32 1

; RUN GPU nd_range 1 sm_90 assembly 64 1 1
; GPU: redux.sync.add
; GPU-NOT: bar.sync
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %x = load i32, ptr %at
  %sum = call i32 @__falx_reduce_u32(i32 0, i32 0, i32 %x)
  store i32 %sum, ptr %at
  ret void
}
