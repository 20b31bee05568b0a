; RUN CHECK single 1 avx2 optimised
; CHECK-NOT: @falx_steps
; CHECK: load atomic
define void @kernel(ptr %closure) {
start:
  %flag = load ptr, ptr %closure
  br label %wait
wait:
  %seen = load atomic i32, ptr %flag acquire, align 4
  %is_set = icmp ne i32 %seen, 0
  br i1 %is_set, label %done, label %wait
done:
  ret void
}
