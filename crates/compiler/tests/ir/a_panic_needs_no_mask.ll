; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; PANICS
; CHECK-NOT: call {{.*}}llvm.masked
; CHECK-DAG: store <16 x i32>
; CHECK-DAG: cmpxchg
; CHECK-DAG: {{ret|phi}} i32 {{.*}}-2
; CHECK-NOT: call {{.*}}llvm.masked
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %length.at = getelementptr i8, ptr %closure, i64 8
  %length = load i64, ptr %length.at
  %i = call i64 @__falx_global_id(i32 0)
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %inside, label %fail
inside:
  call void @__falx_barrier(i32 1)
  %at = getelementptr i32, ptr %data, i64 %i
  store i32 1, ptr %at
  ret void
fail:
  call void @__assert_fail(ptr null, ptr null, i32 1, ptr null)
  unreachable
}
