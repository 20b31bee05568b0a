; RUN CHECK nd_range 1 sm_90 assembly 256 1 1
; FACTS CHECK 16777216 @0 @1
; CHECK: // falx: items=4 axis=0 loops=1 defers=1
; CHECK-LABEL: _coarse(
; CHECK: $L__BB{{[0-9_]+}}:
; CHECK-COUNT-4: atom{{.*}}.global.max.u32
; CHECK-NOT: .global.add.u32
; CHECK: bra
; CHECK-COUNT-4: atom{{.*}}.global.add.u32
; CHECK-NOT: atom
; CHECK: ret

; Without facts, nothing says that the counters are in global memory.
; RUN GENERAL nd_range 1 sm_90 assembly 256 1 1
; GENERAL-NOT: defers
define void @kernel(ptr %closure) {
  %in = load ptr, ptr %closure
  %counts.at = getelementptr i8, ptr %closure, i64 8
  %counts = load ptr, ptr %counts.at
  %i = call i64 @__falx_global_id(i32 0)
  %lane = call i64 @__falx_local_id(i32 0)
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  call void @__falx_barrier(i32 1)
  %count = getelementptr i32, ptr %counts, i64 %lane
  ; An update of another kind follows this one, and might be of the same address.
  call i32 @__falx_atomic_u32(i32 5, ptr %count, i32 %x, i32 0, i32 3)
  call i32 @__falx_atomic_u32(i32 3, ptr %count, i32 %x, i32 0, i32 3)
  ret void
}
