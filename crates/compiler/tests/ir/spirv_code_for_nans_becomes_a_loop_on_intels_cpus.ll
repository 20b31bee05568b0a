; RUN CHECK range 1 spirv16cpu only=skip-rare
; CHECK: fcmp uno
; CHECK: [[X:%[0-9]+]] = phi float
; CHECK: fdiv float [[X]], 3.0
; CHECK: fadd float [[X]], [[X]]
; CHECK: icmp ult
define void @kernel(ptr %closure) {
start:
  %at = load ptr, ptr %closure
  %x = load float, ptr %at
  %y = fmul float %x, %x
  %is_nan = fcmp uno float %y, 0.0
  br i1 %is_nan, label %rare, label %join
rare:
  %r0 = fdiv float %x, 3.0
  %r1 = fdiv float %r0, %x
  %r2 = fdiv float %r1, %x
  %r3 = fdiv float %r2, %x
  %r4 = fdiv float %r3, %x
  %r5 = fdiv float %r4, %x
  %r6 = fdiv float %r5, %x
  %r7 = fdiv float %r6, %x
  %r8 = fdiv float %r7, %x
  %r9 = fdiv float %r8, %x
  %r10 = fdiv float %r9, %x
  %r11 = fdiv float %r10, %x
  %r12 = fdiv float %r11, %x
  %r13 = fdiv float %r12, %x
  %r14 = fdiv float %r13, %x
  %r15 = fdiv float %r14, %x
  br label %join
join:
  %result = phi float [ %y, %start ], [ %r15, %rare ]
  store float %result, ptr %at
  ret void
}
