; RUN CHECK nd_range 2 spirv16cpu optimised 16 16 1
; CHECK-DAG: [[COLUMN:%.*]] = call i64 @"{{.*}}GlobalInvocationId"(i32 0)
; CHECK-DAG: [[ROW:%.*]] = call i64 @"{{.*}}GlobalInvocationId"(i32 1)
; CHECK: [[START:%.*]] = shl i64 [[ROW]], 10
; CHECK: [[HIDDEN:%.*]] = xor i64 [[START]],
; CHECK: [[INDEX:%.*]] = add i64 [[HIDDEN]], [[COLUMN]]
; CHECK: getelementptr {{.*}}i64 [[INDEX]]
; CHECK: load i32
; CHECK-NOT: load i16
; CHECK: store i32
; CHECK-NOT: store i16
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %x = call i64 @__falx_global_id(i32 0)
  %y = call i64 @__falx_global_id(i32 1)
  %column = trunc i64 %x to i32
  %row = trunc i64 %y to i32
  %start = mul nsw i32 %row, 1024
  %index = add nsw i32 %start, %column
  %long = sext i32 %index to i64
  %first = getelementptr inbounds i32, ptr %data, i64 %long
  %second = getelementptr inbounds i8, ptr %first, i64 2
  %a = load i16, ptr %first
  %b = load i16, ptr %second
  store i16 %b, ptr %first
  store i16 %a, ptr %second
  ret void
}
