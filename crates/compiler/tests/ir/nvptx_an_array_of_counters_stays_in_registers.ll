; Data gives each thread an index of its own, so even sixteen elements are better off there.
; RUN CHECK single 1 sm_90 assembly
; CHECK-NOT: .local
; CHECK: selp
; CHECK-NOT: .local
define void @kernel(ptr %closure) {
  %array = alloca [16 x i32]
  %data = load ptr, ptr %closure
  call void @llvm.memset.p0.i64(ptr %array, i8 0, i64 64, i1 false)
  %i = load volatile i32, ptr %data
  %j = load volatile i32, ptr %data
  %to = getelementptr i32, ptr %array, i32 %i
  store i32 %j, ptr %to
  %from = getelementptr i32, ptr %array, i32 %j
  %x = load i32, ptr %from
  store i32 %x, ptr %data
  ret void
}
