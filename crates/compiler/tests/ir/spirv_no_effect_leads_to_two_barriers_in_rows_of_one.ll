; The barrier that may be skipped becomes that of a loop, unless the rows are known to be longer.
; RUN ONE nd_range 2 spirv1cpu assembly 1 4 1
; RUN ONE nd_range 2 spirv1cpu assembly
; RUN TWO nd_range 2 spirv1cpu assembly 2 4 1
; ONE: OpAtomicLoad
; TWO-NOT: OpAtomicLoad
; TWO: OpControlBarrier
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %old = load i32, ptr %data
  %new = add i32 %old, 1
  store i32 %new, ptr %data
  %leaves = icmp eq i32 %old, 7
  br i1 %leaves, label %end, label %meet
meet:
  call void @__falx_barrier(i32 1)
  br label %end
end:
  ret void
}
