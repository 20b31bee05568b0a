; RUN CL nd_range 1 spirv1 assembly
; CL: OpAtomicLoad
; CL: OpControlBarrier
; CL-NOT: OpControlBarrier
define void @kernel(ptr %closure) {
  %bits = load i64, ptr %closure
  br label %test.0
test.0:
  %bit.0 = and i64 %bits, 1
  %skip.0 = icmp eq i64 %bit.0, 0
  br i1 %skip.0, label %test.1, label %meet.0
meet.0:
  call void @__falx_barrier(i32 1)
  br label %test.1
test.1:
  %bit.1 = and i64 %bits, 2
  %skip.1 = icmp eq i64 %bit.1, 0
  br i1 %skip.1, label %test.2, label %meet.1
meet.1:
  call void @__falx_barrier(i32 1)
  br label %test.2
test.2:
  %bit.2 = and i64 %bits, 4
  %skip.2 = icmp eq i64 %bit.2, 0
  br i1 %skip.2, label %test.3, label %meet.2
meet.2:
  call void @__falx_barrier(i32 1)
  br label %test.3
test.3:
  %bit.3 = and i64 %bits, 8
  %skip.3 = icmp eq i64 %bit.3, 0
  br i1 %skip.3, label %test.4, label %meet.3
meet.3:
  call void @__falx_barrier(i32 1)
  br label %test.4
test.4:
  %bit.4 = and i64 %bits, 16
  %skip.4 = icmp eq i64 %bit.4, 0
  br i1 %skip.4, label %test.5, label %meet.4
meet.4:
  call void @__falx_barrier(i32 1)
  br label %test.5
test.5:
  %bit.5 = and i64 %bits, 32
  %skip.5 = icmp eq i64 %bit.5, 0
  br i1 %skip.5, label %test.6, label %meet.5
meet.5:
  call void @__falx_barrier(i32 1)
  br label %test.6
test.6:
  %bit.6 = and i64 %bits, 64
  %skip.6 = icmp eq i64 %bit.6, 0
  br i1 %skip.6, label %test.7, label %meet.6
meet.6:
  call void @__falx_barrier(i32 1)
  br label %test.7
test.7:
  %bit.7 = and i64 %bits, 128
  %skip.7 = icmp eq i64 %bit.7, 0
  br i1 %skip.7, label %test.8, label %meet.7
meet.7:
  call void @__falx_barrier(i32 1)
  br label %test.8
test.8:
  %bit.8 = and i64 %bits, 256
  %skip.8 = icmp eq i64 %bit.8, 0
  br i1 %skip.8, label %test.9, label %meet.8
meet.8:
  call void @__falx_barrier(i32 1)
  br label %test.9
test.9:
  ret void
}
