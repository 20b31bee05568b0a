; RUN GPU range 1 sm_90 optimised
; GPU: irr.guard

; RUN CPU range 1 avx2x8 cut
; CPU: define i32 @falx.step.Range.8(
define void @kernel(ptr %closure) {
start:
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %skips = trunc i64 %i to i1
  br i1 %skips, label %second, label %first
first:
  store volatile i32 1, ptr %at
  br label %second
second:
  %x = load volatile i32, ptr %at
  %again = icmp eq i32 %x, 0
  br i1 %again, label %first, label %done
done:
  ret void
}
