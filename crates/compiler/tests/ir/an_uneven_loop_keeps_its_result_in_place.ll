; RUN CHECK range 1 avx512x16 cut
; CHECK: = phi <16 x float>
; CHECK-NOT: = phi <16 x float>
; CHECK: @llvm.masked.store.v16f32
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %first = load float, ptr %at
  br label %loop
loop:
  %x = phi float [ %first, %start ], [ %square, %loop ]
  %square = fmul float %x, %x
  %again = fcmp olt float %square, 100.0
  br i1 %again, label %loop, label %done
done:
  store float %square, ptr %at
  ret void
}
