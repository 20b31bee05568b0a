; The arithmetic alone would be worth widening.
; RUN CHECK range 1 avx512 cut
; RUN CHECK range 1 avx2x16 cut
; CHECK: define i32 @falx.step.Range.1(
define void @kernel(ptr %closure) {
start:
  %lock = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %first = uitofp i64 %i to float
  br label %work
work:
  %x = phi float [ %first, %start ], [ %y, %work ]
  %round = phi i32 [ 0, %start ], [ %next, %work ]
  %y = call float @llvm.exp.f32(float %x)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, 1000
  br i1 %again, label %work, label %spin
spin:
  %was = call i32 @__falx_atomic_u32(i32 2, ptr %lock, i32 1, i32 1, i32 3)
  %taken = icmp ne i32 %was, 0
  br i1 %taken, label %spin, label %inside
inside:
  %guarded = getelementptr float, ptr %lock, i64 1
  store float %y, ptr %guarded
  call i32 @__falx_atomic_u32(i32 1, ptr %lock, i32 0, i32 2, i32 3)
  ret void
}
