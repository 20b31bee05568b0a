; RUN CHECK range 1 spirv16 only=alignment
; CHECK-DAG: alloca [1040 x i8], align 8
; CHECK-DAG: %hidden = alloca [16 x i8], align 1024
; CHECK-DAG: and i64 {{.*}}, 1023
define void @kernel(ptr %closure) {
  %seen = alloca [16 x i8], align 1024
  %hidden = alloca [16 x i8], align 1024
  store ptr %seen, ptr %hidden
  ret void
}
