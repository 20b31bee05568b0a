; Lanes fail without an exchange of their own, and other atomics run in a loop over the mask.
; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK-LABEL: define i32 @falx.step
; CHECK: cmpxchg
; CHECK-NOT: cmpxchg
; CHECK: llvm.cttz
; CHECK: atomicrmw xchg
; CHECK-NOT: {{atomicrmw|cmpxchg}}
define void @kernel(ptr %closure) {
  %word = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %own = trunc i64 %i to i32
  %outcome = cmpxchg ptr %word, i32 0, i32 %own monotonic monotonic
  %found = extractvalue { i32, i1 } %outcome, 0
  %at = getelementptr i32, ptr %word, i64 %i
  atomicrmw xchg ptr %at, i32 %found monotonic
  ret void
}
