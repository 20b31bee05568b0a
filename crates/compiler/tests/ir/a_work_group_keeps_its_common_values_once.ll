; RUN CUT nd_range 1 avx512x16 cut 64 1 1
; CUT: define {{.*}}step{{.*}}(ptr %0, ptr %1, ptr %[[PRIVATE:2]], i32 %3, ptr %4, ptr %5, ptr %6, ptr %[[COMMON:7]],
; CUT: %[[SLOT:.*]] = getelementptr i8, ptr %[[COMMON]], i64 0
; CUT-NOT: ptr %[[PRIVATE]],
; CUT: store i64 %{{.*}}, ptr %[[SLOT]]
; RUN LOOP nd_range 1 avx512x16 optimised 64 1 1
; LOOP-NOT: llvm.umin.i32
define void @kernel(ptr %closure) {
start:
  %rounds = load i64, ptr %closure
  %local = call ptr @__falx_local_memory()
  %i = call i64 @__falx_local_id(i32 0)
  %own = getelementptr i64, ptr %local, i64 %i
  br label %round
round:
  %number = phi i64 [ 0, %start ], [ %next, %round ]
  store i64 %number, ptr %own
  call void @__falx_barrier(i32 1)
  %next = add i64 %number, 3
  %again = icmp ult i64 %next, %rounds
  br i1 %again, label %round, label %done
done:
  ret void
}
