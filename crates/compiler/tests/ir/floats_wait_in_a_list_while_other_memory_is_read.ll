; RUN CHECK range 1 avx512x16 cut
; FACTS CHECK 65536 @0 @1
; CHECK-LABEL: define i32 @falx.step
; CHECK-NOT: {{atomicrmw|cmpxchg}}
; CHECK: call void @falx.defer(
; RUN SAME range 1 avx512x16 cut
; FACTS SAME 65536 @0 @0
; SAME-NOT: falx.defer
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
  %at = getelementptr float, ptr %from, i64 %k
  %bin = getelementptr float, ptr %to, i64 %i
  atomicrmw fadd ptr %bin, float %sum monotonic
  %x = load float, ptr %at
  %more = fadd float %sum, %x
  %next = add nuw nsw i64 %k, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %round, label %done
done:
  ret void
}
