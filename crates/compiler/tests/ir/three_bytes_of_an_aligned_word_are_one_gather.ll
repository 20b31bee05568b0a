; RUN CHECK range 1 avx512x16 widened
; CHECK: call <16 x i32> @llvm.masked.gather
; CHECK-NOT: call {{.*}} @llvm.masked.gather
; CHECK: ret i32 0
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %out = getelementptr i32, ptr %to, i64 %i
  %index = load i32, ptr %out
  %red.at = getelementptr [4 x i8], ptr %from, i32 %index, i64 0
  %blue.at = getelementptr [4 x i8], ptr %from, i32 %index, i64 2
  %red = load i8, ptr %red.at, align 4
  %blue = load i8, ptr %blue.at, align 2
  %sum = add i8 %red, %blue
  %wide = zext i8 %sum to i32
  store i32 %wide, ptr %out
  ret void
}
