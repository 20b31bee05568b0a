; RUN CHECK range 1 spirv16 assembly
; CHECK-NOT: LocalSize
; CHECK: OpAtomicCompareExchange
declare i32 @__falx_compare_exchange_u32(ptr, i32, i32, i32, i32)
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  br label %again
again:
  %old = call i32 @__falx_atomic_u32(i32 0, ptr %data, i32 0, i32 0, i32 3)
  %new = mul i32 %old, 3
  %seen = call i32 @__falx_compare_exchange_u32(ptr %data, i32 %old, i32 %new, i32 0, i32 3)
  %is_done = icmp eq i32 %seen, %old
  br i1 %is_done, label %done, label %again
done:
  ret void
}
