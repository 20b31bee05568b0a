; RUN CHECK range 1 avx512x16 optimised
; The multiplication by 2/π comes once before both results are stored.
; CHECK: {{0x3FE45F3060000000|f0x3F22F983}}
; CHECK-NOT: {{0x3FE45F3060000000|f0x3F22F983}}
; CHECK: {{store <16 x float>|masked.store}}
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %sine = call float @llvm.sin.f32(float %x)
  %cosine = call float @llvm.cos.f32(float %x)
  %y = fadd float %sine, %cosine
  store float %y, ptr %at
  ret void
}
