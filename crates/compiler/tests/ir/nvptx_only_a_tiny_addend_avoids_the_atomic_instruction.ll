; RUN CHECK nd_range 1 sm_90 assembly 64 1 1
; CHECK-NOT: setp
; CHECK: atom{{(.relaxed.cta)?}}.shared.add.f32
; CHECK: setp.{{.*}}.f32 {{.*}}0f0D000000
; CHECK-DAG: atom{{(.relaxed.gpu)?}}.global.add.f32
; CHECK-DAG: atom.relaxed.gpu.global.cas.b32
declare float @__falx_atomic_f32(i32, ptr, float, i32, i32)
define void @kernel(ptr %closure) {
  %total = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  %old = call float @__falx_atomic_f32(i32 3, ptr %local, float 1.0, i32 0, i32 2)
  call float @__falx_atomic_f32(i32 3, ptr %total, float %old, i32 0, i32 3)
  ret void
}
