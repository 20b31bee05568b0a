; RUN CPU nd_range 1 avx2x1 assembly 1 1 1
; CHOOSE CPU defer=0
; CPU: lock
; CPU-NOT: lock

; RUN GPU nd_range 1 sm_90 optimised 64 1 1
; GPU-NOT: atomicrmw
; GPU: atomicrmw add {{.*}}@falx_local{{.*}}, i32 5 syncscope("block")
; GPU: atomicrmw add {{.*}} syncscope("device")

; The first operand is the scope: 2 for a work-group, and 1 for the device.
; RUN SPIRV nd_range 1 spirv16 optimised 64 1 1
; SPIRV: AtomicIAdd"(ptr {{.*}}, i32 2, i32 768,
; SPIRV: AtomicIAdd"(ptr {{.*}}, i32 1, i32 768,
; SPIRV-NOT: AtomicIAdd"(ptr %
define void @kernel(ptr %closure) {
  %own = alloca i32
  store i32 5, ptr %own
  %total = load ptr, ptr %closure
  %five = call i32 @__falx_atomic_u32(i32 3, ptr %own, i32 1, i32 0, i32 4)
  %local = call ptr @__falx_local_memory()
  %old = call i32 @__falx_atomic_u32(i32 3, ptr %local, i32 %five, i32 0, i32 2)
  call i32 @__falx_atomic_u32(i32 3, ptr %total, i32 %old, i32 0, i32 2)
  ret void
}
