; RUN CHECK range 1 avx512 cut
; CHECK: define i32 @falx.step.Range.16(
; CHECK-COUNT-16: load <8 x i32>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  br label %round
round:
  %k = phi i64 [ 0, %start ], [ %next, %round ]
  %sum = phi float [ 0.0, %start ], [ %more, %round ]
  %row = mul i64 %i, %n
  %index = add i64 %row, %k
  %at = getelementptr float, ptr %from, i64 %index
  %x = load float, ptr %at
  %more = fadd float %sum, %x
  %next = add nuw nsw i64 %k, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %round, label %done
done:
  %out = getelementptr float, ptr %to, i64 %i
  store float %more, ptr %out
  ret void
}
