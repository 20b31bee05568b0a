; RUN CHECK range 1 avx2 optimised
; CHECK: call {{.*}} @falx.vector.pow.{{v[0-9]+}}f32.shared(
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %p1 = call float @llvm.pow.f32(float %x, float %x)
  %p2 = call float @llvm.pow.f32(float %p1, float %x)
  %p3 = call float @llvm.pow.f32(float %p2, float %x)
  %p4 = call float @llvm.pow.f32(float %p3, float %x)
  %p5 = call float @llvm.pow.f32(float %p4, float %x)
  %p6 = call float @llvm.pow.f32(float %p5, float %x)
  %p7 = call float @llvm.pow.f32(float %p6, float %x)
  %p8 = call float @llvm.pow.f32(float %p7, float %x)
  %p9 = call float @llvm.pow.f32(float %p8, float %x)
  %p10 = call float @llvm.pow.f32(float %p9, float %x)
  %p11 = call float @llvm.pow.f32(float %p10, float %x)
  %p12 = call float @llvm.pow.f32(float %p11, float %x)
  %p13 = call float @llvm.pow.f32(float %p12, float %x)
  %p14 = call float @llvm.pow.f32(float %p13, float %x)
  %p15 = call float @llvm.pow.f32(float %p14, float %x)
  %y = call float @llvm.pow.f32(float %p15, float %x)
  store float %y, ptr %at
  ret void
}
