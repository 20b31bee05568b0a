; RUN CHECK single 1 sm_90 assembly
; CHECK-NOT: .b8 [
; CHECK: st.global.{{v4.b32|v2.b64|b64}}
; CHECK-NOT: .b8 [
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  call void @llvm.memset.p0.i64(ptr align 16 %data, i8 0, i64 1004, i1 false)
  ret void
}
