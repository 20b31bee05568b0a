; RUN CHECK nd_range 1 spirv16cpu assembly 64 1 1
; CHECK: VecTypeHint
; RUN GPU nd_range 1 spirv16 assembly 64 1 1
; GPU-NOT: VecTypeHint
define void @kernel(ptr %closure) {
start:
  %rows = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %row = getelementptr [16 x i32], ptr %rows, i64 %i
  %length = load i32, ptr %row
  br label %loop
loop:
  %at = phi ptr [ %row, %start ], [ %next, %loop ]
  %left = phi i32 [ %length, %start ], [ %fewer, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %x = load i32, ptr %at
  %more = xor i32 %sum, %x
  %next = getelementptr i8, ptr %at, i64 12
  %fewer = sub i32 %left, 12
  %again = icmp ugt i32 %fewer, 12
  br i1 %again, label %loop, label %end
end:
  store i32 %more, ptr %row
  ret void
}
