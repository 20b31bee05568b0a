; RUN CHECK range 1 avx512 optimised
; CHECK-NOT: nontemporal
; CHECK: store atomic
; CHECK-NOT: nontemporal
define void @kernel(ptr %closure) {
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %i = call i64 @__falx_global_id(i32 0)
  %target = getelementptr i32, ptr %to, i64 %i
  store i32 7, ptr %target
  store atomic i32 1, ptr %from release, align 4
  ret void
}
