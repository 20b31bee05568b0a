; The groups become a range, and each shuffle names the half of the warp that its thread is in.
; RUN PACKED nd_range 1 sm_90 assembly 16 1 1
; FACTS PACKED 1048576 @0
; HALF_WARPS
; PACKED: // falx: range=1
; PACKED: mov.u32 {{.*}}, %laneid;
; PACKED-COUNT-4: shfl.sync.idx.b32 {{.*}}, 31, %r{{[0-9]+}};
; PACKED-NOT: {{bar.sync|_coarse}}

; Larger groups stay.
; RUN KEPT nd_range 1 sm_90 assembly 32 1 1
; FACTS KEPT 1048576 @0
; KEPT-NOT: {{range=1|laneid}}
; KEPT: shfl.sync
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %own = load i32, ptr %at
  %sum = call i32 @__falx_reduce_u32(i32 1, i32 0, i32 %own)
  store i32 %sum, ptr %at
  ret void
}
