; RUN CHECK range 1 avx2x8 widened
; CHECK-LABEL: define {{.*}}step
; CHECK-COUNT-8: fadd float
; CHECK: cmpxchg
; CHECK-NOT: {{cmpxchg|atomicrmw}}
; CHECK: {{^}}}
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %term = uitofp i64 %i to float
  atomicrmw fadd ptr %data, float %term monotonic
  ret void
}
