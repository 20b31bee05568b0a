; RUN NARROW range 1 avx2 optimised
; NARROW-NOT: phi <{{[0-9]+}} x i1>
; NARROW: phi <8 x i32>
; NARROW-NOT: phi <{{[0-9]+}} x i1>
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %first = load float, ptr %at
  br label %round
round:
  %x = phi float [ %first, %start ], [ %square, %round ]
  %count = phi i32 [ 0, %start ], [ %next, %round ]
  %square = fmul float %x, %x
  %next = add i32 %count, 1
  %has_time = icmp ult i32 %next, 1000
  %is_small = fcmp olt float %square, 4.0
  %again = select i1 %has_time, i1 %is_small, i1 false
  br i1 %again, label %round, label %done
done:
  store i32 %next, ptr %at
  ret void
}
