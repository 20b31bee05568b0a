; RUN GPU range 1 sm_90 assembly
; GPU: .entry
; GPU-NOT: call
; RUN SPIRV range 1 spirv16 assembly
; SPIRV: OpConvertUToF
; RUN CPU range 1 avx2 assembly
; CPU: falx_kernel:
; CPU-NOT: call
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = load i128, ptr %data
  %real = uitofp i128 %x to float
  %back = call i128 @llvm.fptosi.sat.i128.f32(float %real)
  %small = sitofp i128 %back to half
  %again = fptoui half %small to i128
  store i128 %again, ptr %data
  ret void
}
