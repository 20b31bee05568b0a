; One division tells how many rounds there are, so the unrolled ones need no tests between them.
; RUN CHECK range 1 sm_90 assembly
; FACTS CHECK 5000 @0 1000001
; CHECK: div.u32
declare i64 @__falx_global_size(i32)
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %n.at = getelementptr i8, ptr %closure, i64 8
  %n = load i32, ptr %n.at
  %id = call i64 @__falx_global_id(i32 0)
  %first = trunc i64 %id to i32
  %size = call i64 @__falx_global_size(i32 0)
  %step = trunc i64 %size to i32
  %any = icmp slt i32 %first, %n
  br i1 %any, label %loop, label %done
loop:
  %k = phi i32 [ %first, %start ], [ %next, %loop ]
  %to = getelementptr i32, ptr %out, i32 %k
  store i32 %k, ptr %to
  %next = add nsw i32 %k, %step
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !{!"llvm.loop.mustprogress"}}
