; RUN CHECK range 1 avx512x16 assembly
; CHECK-NOT: fmaxf
; CHECK: vmaxps {{.*}}zmm
; CHECK-NOT: fmaxf
declare half @llvm.maxnum.f16(half, half)
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr half, ptr %data, i64 %i
  %x = load half, ptr %at
  %most = call half @llvm.maxnum.f16(half %x, half 1.0)
  store half %most, ptr %at
  ret void
}
