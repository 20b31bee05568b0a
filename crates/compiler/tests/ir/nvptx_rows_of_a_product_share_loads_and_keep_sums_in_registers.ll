; out[y][x] += in[k][x] * y, for k below n.
; RUN CHECK range 2 sm_90 optimised
; FACTS CHECK 1000 @0 @1 1000
; CHECK-LABEL: _coarse(
; CHECK: load float, {{.*}} !invariant.load
; CHECK-NOT: {{load|store}} float
; CHECK-COUNT-4: @llvm.fma.f32
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %x = call i64 @__falx_global_id(i32 0)
  %y = call i64 @__falx_global_id(i32 1)
  %factor = uitofp i64 %y to float
  %row = mul i64 %y, %n
  %own = add i64 %row, %x
  %to = getelementptr float, ptr %out, i64 %own
  br label %loop
loop:
  %k = phi i64 [ 0, %start ], [ %next, %loop ]
  %line = mul i64 %k, %n
  %index = add i64 %line, %x
  %from = getelementptr float, ptr %in, i64 %index
  %term = load float, ptr %from
  %sum = load float, ptr %to
  %more = call float @llvm.fmuladd.f32(float %term, float %factor, float %sum)
  store float %more, ptr %to
  %next = add i64 %k, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}
