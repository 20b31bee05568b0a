; RUN CL nd_range 1 spirv1 assembly
; CL: OpControlBarrier
; CL-NOT: OpAtomicLoad
; CL-NOT: OpControlBarrier
define void @kernel(ptr %closure) {
  %i = call i64 @__falx_local_id(i32 0)
  call void @__falx_barrier(i32 1)
  %bad = icmp eq i64 %i, 3
  br i1 %bad, label %fail, label %done
fail:
  call void @__assert_fail(ptr null, ptr null, i32 1, ptr null)
  unreachable
done:
  ret void
}
