; RUN GPU single 1 sm_90 assembly
; GPU-NOT: trap
; GPU: atom.relaxed.gpu{{.*}}cas.b32
; GPU-NOT: trap
define void @kernel(ptr %closure) {
  %bad = load i1, ptr %closure
  br i1 %bad, label %fail, label %done
fail:
  call void @__assert_fail(ptr null, ptr null, i32 1, ptr null)
  unreachable
done:
  ret void
}
