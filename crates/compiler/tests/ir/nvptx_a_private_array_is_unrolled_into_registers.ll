; RUN CHECK single 1 sm_90 assembly
; CHECK-NOT: .local

; RUN KEPT single 1 sm_90 assembly
; CHOOSE KEPT arrays=0
; KEPT: .local
define void @kernel(ptr %closure) {
start:
  %array = alloca [120 x i32]
  %data = load ptr, ptr %closure
  call void @llvm.memset.p0.i64(ptr %array, i8 0, i64 480, i1 false)
  br label %loop
loop:
  %k = phi i64 [ 1, %start ], [ %next, %loop ]
  %x = load volatile i32, ptr %data
  %y = load volatile i32, ptr %data
  %half = lshr i64 %k, 1
  %from = getelementptr i32, ptr %array, i64 %half
  %earlier = load i32, ptr %from
  %product = mul i32 %earlier, %x
  %sum = add i32 %product, %y
  store volatile i32 %sum, ptr %data
  %to = getelementptr i32, ptr %array, i64 %k
  store i32 %sum, ptr %to
  %next = add i64 %k, 1
  %again = icmp ult i64 %next, 120
  br i1 %again, label %loop, label %done
done:
  ret void
}
