; RUN CHECK nd_range 1 sm_90 only=atomics
; CHECK: define void @falx.work_item
; CHECK-NOT: atomicrmw
; CHECK: store i32 {{.*}}, ptr %own
; CHECK: atomicrmw add ptr %either, i32 1 syncscope("block")
; CHECK: atomicrmw add ptr %any, i32 1 syncscope("device")
define void @kernel(ptr %closure) {
  %own = alloca i32
  %global = load ptr, ptr %closure
  %flag = load i1, ptr %global
  %local = call ptr @__falx_local_memory()
  %either = select i1 %flag, ptr %own, ptr %local
  %any = select i1 %flag, ptr %global, ptr %local
  call i32 @__falx_atomic_u32(i32 3, ptr %own, i32 1, i32 0, i32 4)
  call i32 @__falx_atomic_u32(i32 3, ptr %either, i32 1, i32 0, i32 4)
  call i32 @__falx_atomic_u32(i32 3, ptr %any, i32 1, i32 0, i32 0)
  ret void
}
