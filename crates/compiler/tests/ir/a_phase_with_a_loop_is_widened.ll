; RUN CHECK nd_range 1 avx512 widened 1 1 1
; RUN LOOPS nd_range 1 avx512 scalar 1 1 1
; CHOOSE LOOPS team=0
; CHECK-NOT: masked.gather
; CHECK: fmul <{{32|64}} x float>
; LOOPS: define {{.*}}@falx.step.Rows.1(
declare void @__falx_phase_begin(i64, i64, i64)
declare i64 @__falx_phase_first(i32)
declare i64 @__falx_phase_step(i32)
declare void @__falx_phase_end()
declare ptr @__falx_group_array(i64, i64)
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %rounds.at = getelementptr i8, ptr %closure, i64 8
  %rounds = load i64, ptr %rounds.at
  %kept = call ptr @__falx_group_array(i64 4, i64 4)
  call void @__falx_phase_begin(i64 64, i64 1, i64 1)
  %first = call i64 @__falx_phase_first(i32 0)
  %step = call i64 @__falx_phase_step(i32 0)
  br label %item
item:
  %i = phi i64 [ %first, %start ], [ %next, %item.end ]
  %at = getelementptr float, ptr %data, i64 %i
  %own = getelementptr float, ptr %kept, i64 %i
  %given = load float, ptr %at
  store float %given, ptr %own
  br label %round
round:
  %k = phi i64 [ 0, %item ], [ %k.next, %round ]
  %x = load float, ptr %own
  %square = fmul float %x, %x
  store float %square, ptr %own
  %k.next = add i64 %k, 1
  %more = icmp ult i64 %k.next, %rounds
  br i1 %more, label %round, label %item.end
item.end:
  store float %square, ptr %at
  %next = add i64 %i, %step
  %again = icmp ult i64 %next, 64
  br i1 %again, label %item, label %done
done:
  call void @__falx_phase_end()
  ret void
}
