; The scalar test comes first, and only the last round compares vectors.
; RUN CHECK nd_range 1 avx512x16 widened 64 1 1
; CHECK: fadd <16 x float>
; CHECK: %[[ALL:.*]] = call i1 @llvm.expect.i1
; CHECK-NEXT: br i1 %[[ALL]]
; RUN BLOCK nd_range 1 avx512 cut 1 1 1
; BLOCK: define i32 @falx.step.Flat.1(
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
  %k = phi i64 [ %i, %start ], [ %next, %round ]
  %sum = phi float [ 0.0, %start ], [ %more, %round ]
  %at = getelementptr float, ptr %from, i64 %k
  %x = load float, ptr %at
  %more = fadd float %sum, %x
  %next = add nuw nsw i64 %k, 4096
  %again = icmp ult i64 %next, %n
  br i1 %again, label %round, label %done
done:
  %out = getelementptr float, ptr %to, i64 %i
  store float %more, ptr %out
  ret void
}
