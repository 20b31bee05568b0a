; A load runs again if it lies among the addresses that have been written since its early copy.
; RUN EARLY nd_range 1 sm_90 early-loads 32 1 1
; EARLY: load float
; EARLY: [[FIRST:%.*]] = load float, ptr [[AT:%[a-z0-9.]+]]
; EARLY-NEXT: load float
; EARLY-NEXT: load float
; EARLY: store float
; EARLY: icmp uge i32
; EARLY-NEXT: icmp ule i32
; EARLY: @llvm.umin.i32
; EARLY-NEXT: @llvm.umax.i32
; Nothing passes an access that may be a signal.
; EARLY: store volatile
; EARLY-NEXT: load float
; EARLY: [[AGAIN:%.*]] = load float, ptr [[AT]]
; EARLY: phi float [ [[AGAIN]], {{.*}} ], [ [[FIRST]],
define void @kernel(ptr %closure) {
  %y = load ptr, ptr %closure
  %x.at = getelementptr i8, ptr %closure, i64 8
  %x0 = load ptr, ptr %x.at
  %a = load float, ptr %x0
  store float %a, ptr %y
  %x1 = getelementptr float, ptr %x0, i64 32
  %b = load float, ptr %x1
  %y1 = getelementptr float, ptr %y, i64 32
  store float %b, ptr %y1
  %x2 = getelementptr float, ptr %x0, i64 64
  %c = load float, ptr %x2
  %y2 = getelementptr float, ptr %y, i64 64
  store float %c, ptr %y2
  %x3 = getelementptr float, ptr %x0, i64 96
  %d = load float, ptr %x3
  %x4 = getelementptr float, ptr %x0, i64 128
  %y3 = getelementptr float, ptr %y, i64 96
  store volatile float %d, ptr %y3
  %e = load float, ptr %x4
  store float %e, ptr %y
  ret void
}
