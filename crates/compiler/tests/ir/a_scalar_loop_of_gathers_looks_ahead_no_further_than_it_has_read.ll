; RUN CHECK range 1 avx2 optimised
; CHECK: %scouts
; CHECK: [[WANTED:%.*]] = getelementptr i8, ptr %column.at{{.*}}, i64 256
; CHECK: [[SAFE:%.*]] = icmp ult ptr [[WANTED]],
; CHECK: [[AHEAD:%.*]] = select i1 [[SAFE]], ptr [[WANTED]], ptr %column.at
; CHECK: load i32, ptr [[AHEAD]]
; CHECK: call void @llvm.prefetch
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %row = getelementptr i64, ptr %data, i64 %i
  %first = load i64, ptr %row
  %end.at = getelementptr i64, ptr %row, i64 1
  %end = load i64, ptr %end.at
  br label %loop
loop:
  %k = phi i64 [ %first, %start ], [ %next, %loop ]
  %sum = phi float [ 0.0, %start ], [ %more, %loop ]
  %column.at = getelementptr i32, ptr %data, i64 %k
  %column = load i32, ptr %column.at
  %wide = zext i32 %column to i64
  %x.at = getelementptr float, ptr %data, i64 %wide
  %x = load float, ptr %x.at
  %more = fadd float %sum, %x
  %next = add i64 %k, 1
  %again = icmp ult i64 %next, %end
  br i1 %again, label %loop, label %done
done:
  store float %more, ptr %row
  ret void
}
