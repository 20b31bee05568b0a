; RUN CHECK range 1 avx2x16 cut
; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK-LABEL: define {{.*}}.optimistic(
; CHECK-NOT: {{llvm.masked|icmp [a-z]+ <}}
; CHECK: store <16 x i32>
; CHECK-NOT: {{llvm.masked|icmp [a-z]+ <}}
; CHECK: {{^}}}
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %count.at = getelementptr i8, ptr %closure, i64 8
  %count = load i32, ptr %count.at
  %id = call i64 @__falx_global_id(i32 0)
  %i = trunc i64 %id to i32
  %is_inside = icmp slt i32 %i, %count
  %is_first = icmp eq i32 %i, 0
  %is_due = select i1 %is_first, i1 false, i1 %is_inside
  br i1 %is_due, label %inside, label %done
inside:
  %at = getelementptr i32, ptr %data, i32 %i
  %old = load i32, ptr %at
  %new = add i32 %old, 1
  store i32 %new, ptr %at
  br label %done
done:
  ret void
}
