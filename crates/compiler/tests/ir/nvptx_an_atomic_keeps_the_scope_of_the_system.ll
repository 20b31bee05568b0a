; RUN CHECK single 1 sm_70 assembly
; CHECK: atom.relaxed.sys{{(.global)?}}.add.u32
; CHECK: atom.relaxed.sys{{(.global)?}}.max.s64
; CHECK: atom{{(.relaxed.gpu)?}}.global.add.u32
; An ordered update reaches the host in any case. Its fences do not, and neither does a load.
; CHECK: fence.{{.*}}.gpu
; CHECK: atom.relaxed.sys{{(.global)?}}.add.u32
; CHECK: fence.{{.*}}.gpu
; CHECK: ld.relaxed.gpu
; RUN FLOAT single 1 sm_70 assembly
; FLOAT-DAG: atom.relaxed.sys{{(.global)?}}.add.f32
; FLOAT-DAG: atom.relaxed.sys{{(.global)?}}.cas.b32
declare i64 @__falx_atomic_i64(i32, ptr, i64, i32, i32)
declare float @__falx_atomic_f32(i32, ptr, float, i32, i32)
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  call i32 @__falx_atomic_u32(i32 3, ptr %data, i32 1, i32 0, i32 4)
  call i64 @__falx_atomic_i64(i32 5, ptr %data, i64 7, i32 0, i32 4)
  call i32 @__falx_atomic_u32(i32 3, ptr %data, i32 1, i32 0, i32 3)
  call i32 @__falx_atomic_u32(i32 3, ptr %data, i32 1, i32 3, i32 3)
  call i32 @__falx_atomic_u32(i32 0, ptr %data, i32 0, i32 1, i32 3)
  %addend = load float, ptr %data
  call float @__falx_atomic_f32(i32 3, ptr %data, float %addend, i32 0, i32 4)
  ret void
}
