; RUN CHECK nd_range 1 avx512 cut 16 1 1
; CHECK: define i32 @falx.step.Rows.16(
; CHECK-NOT: {{alloca|gather|scatter}}
; CHECK: store <16 x i32>
; CHECK-NOT: {{alloca|gather|scatter}}
; CHECK: load <16 x i32>
; CHECK-NOT: {{alloca|gather|scatter}}
define void @kernel(ptr %closure) {
  %own = alloca [8 x i32], align 16
  call void @llvm.memset.p0.i64(ptr align 16 %own, i8 0, i64 32, i1 false)
  %data = load ptr, ptr %closure
  %a = load i64, ptr %data
  %b = load volatile i64, ptr %data
  %id = call i64 @__falx_global_id(i32 0)
  %i = trunc i64 %id to i32
  %a.at = getelementptr i32, ptr %own, i64 %a
  store i32 %i, ptr %a.at
  %b.at = getelementptr i32, ptr %own, i64 %b
  %x = load i32, ptr %b.at
  %out = getelementptr i32, ptr %data, i64 %id
  store i32 %x, ptr %out
  ret void
}
