; RUN CHECK nd_range 1 avx512x16 cut 16 1 1
; CHECK: phi i64
; CHECK-NOT: gather
; CHECK: load float, ptr
; CHECK: fadd <16 x float>
; CHECK: icmp {{.*}} i64 %
; CHECK: @llvm.masked.store.v16f32
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %n.at = getelementptr i8, ptr %closure, i64 8
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %own = uitofp i64 %i to float
  %inside = icmp ult i64 %i, %n
  br i1 %inside, label %loop, label %done
loop:
  %j = phi i64 [ 0, %start ], [ %next, %loop ]
  %sum = phi float [ %own, %start ], [ %more, %loop ]
  %at = getelementptr float, ptr %data, i64 %j
  %x = load float, ptr %at
  %more = fadd float %sum, %x
  %next = add i64 %j, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %write
write:
  %out = getelementptr float, ptr %data, i64 %i
  store float %more, ptr %out
  br label %done
done:
  ret void
}
