; RUN CPU range 1 avx2 assembly
; CPU: vfmadd{{.*}}ymm
; CPU-NOT: sinf

; RUN GPU range 1 sm_90 refused
; GPU: error: kernel `name` calls `{{[a-z]+}}f`, which on NVIDIA GPUs comes from libdevice
; GPU-NEXT: help: {{.*}}FALX_LIBDEVICE
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %y = call float @llvm.sin.f32(float %x)
  store float %y, ptr %at
  ret void
}
