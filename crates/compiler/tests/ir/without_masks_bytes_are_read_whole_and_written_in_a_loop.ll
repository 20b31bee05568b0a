; The conversion wraps as the host's does, at every width.
; RUN CHECK nd_range 1 avx2x32 cut 64 1 1
; CHECK-LABEL: define i32 @falx.step
; CHECK-DAG: and i64 {{.*}}, 4095
; CHECK-DAG: fptosi <32 x float> {{.*}} to <32 x i32>
; CHECK-DAG: llvm.cttz
; CHECK-NOT: call {{.*}}masked.store
define void @kernel(ptr %closure) {
start:
  %bytes = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i8, ptr %bytes, i64 %i
  %flag = load i8, ptr %at
  %is_set = icmp ne i8 %flag, 0
  br i1 %is_set, label %scale, label %done
scale:
  %other = getelementptr i8, ptr %at, i64 100000
  %byte = load i8, ptr %other
  %x = uitofp i8 %byte to float
  %y = fmul float %x, 1.5
  %scaled = fptoui float %y to i8
  store i8 %scaled, ptr %other
  br label %done
done:
  ret void
}
