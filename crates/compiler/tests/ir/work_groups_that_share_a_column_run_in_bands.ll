; RUN CHECK nd_range 2 avx512 optimised 16 1 1
; CHECK: %band_height = {{.*}}umin{{.*}} 4)
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %y = call i64 @__falx_global_id(i32 1)
  br label %round
round:
  %k = phi i64 [ 0, %start ], [ %next, %round ]
  %sum = phi i32 [ 0, %start ], [ %more, %round ]
  %at = getelementptr [4096 x i32], ptr %data, i64 %k, i64 %i
  %term = load i32, ptr %at
  %more = add i32 %sum, %term
  %next = add i64 %k, 1
  %again = icmp ult i64 %next, 4096
  br i1 %again, label %round, label %done
done:
  call void @__falx_barrier(i32 1)
  %result = getelementptr [4096 x i32], ptr %data, i64 %y, i64 %i
  store i32 %more, ptr %result
  ret void
}
