; All add to data[0].
; RUN CHECK range 1 sm_90 assembly
; CHOOSE CHECK items=1
; CHECK: activemask
; CHECK: vote.sync.all
; CHECK-COUNT-10: shfl.sync.bfly
; CHECK: bar.warp.sync

; RUN APART range 1 sm_90 assembly
; CHOOSE APART aggregate=0
; APART-NOT: shfl
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %term = uitofp i64 %i to double
  %old = atomicrmw fadd ptr %data, double %term syncscope("device") monotonic
  ret void
}
