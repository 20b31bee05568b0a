; RUN CHECK single 1 sm_90 assembly
; CHECK: .visible .const .align 8 .b8 falx_doubles[16]
; CHECK: ld.const
; CHECK-NOT: fma.rn.f64 {{.*}} 0d

; RUN INLINE single 1 sm_90 assembly
; CHOOSE INLINE bank=0
; INLINE-NOT: .const
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %first = load double, ptr %data
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next, %loop ]
  %x = phi double [ %first, %start ], [ %y, %loop ]
  %y = call double @llvm.fma.f64(double %x, double 0x3FD5555555555555, double 0x3FC999999999999A)
  %next = add i32 %k, 1
  %again = icmp ult i32 %next, 8
  br i1 %again, label %loop, label %done
done:
  store double %y, ptr %data
  ret void
}
