; LLVM writes `tile[int(id) + 8]` so. Only a sum that cannot wrap stays 64 bits wide.
; RUN CHECK range 1 spirv16cpu only=reveal-strides
; CHECK: [[SUM:%[0-9]+]] = add i64 %id, 8
; CHECK: getelementptr {{.*}}i32, ptr %closure, i64 [[SUM]]
; CHECK: sext i32
define void @kernel(ptr %closure) {
  %id = load i64, ptr %closure
  %raised = shl nuw nsw i64 %id, 32
  %exact = add nuw i64 %raised, u0x800000000
  %bytes = lshr i64 %exact, 30
  %at = getelementptr i8, ptr %closure, i64 %bytes
  %wrapped = add i64 %raised, u0x800000000
  %index = ashr i64 %wrapped, 32
  store i64 %index, ptr %at
  ret void
}
