; RUN CHECK nd_range 1 sm_90 assembly 1 1 1
; CHECK: // falx: team_x=64 team_y=1 team_z=1 team_bytes=256
; CHECK: .entry falx_name_team(
; CHECK: %tid.x
; CHECK: st.shared.b32
; CHECK: bar.sync
; CHECK: ld.shared.b32
; CHECK: st.global.b32
; CHECK: .entry falx_name(
; CHECK-NOT: .shared
declare void @__falx_phase_begin(i64, i64, i64)
declare i64 @__falx_phase_first(i32)
declare i64 @__falx_phase_step(i32)
declare void @__falx_phase_end()
define void @kernel(ptr %closure) {
start:
  %values = alloca [64 x i32]
  call void @llvm.lifetime.start.p0(ptr %values)
  call void @__falx_phase_begin(i64 64, i64 1, i64 1)
  %first = call i64 @__falx_phase_first(i32 0)
  %step = call i64 @__falx_phase_step(i32 0)
  br label %loop
loop:
  %i = phi i64 [ %first, %start ], [ %next, %loop ]
  %at = getelementptr i32, ptr %values, i64 %i
  %x = trunc i64 %i to i32
  store i32 %x, ptr %at
  %next = add i64 %i, %step
  %again = icmp ult i64 %next, 64
  br i1 %again, label %loop, label %done
done:
  call void @__falx_phase_end()
  %out = load ptr, ptr %closure
  %picked = load i32, ptr %values
  store i32 %picked, ptr %out
  ret void
}
