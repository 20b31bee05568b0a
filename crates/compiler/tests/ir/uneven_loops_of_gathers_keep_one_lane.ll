; RUN CHOSEN range 1 avx2 cut
; CHOSEN-NOT: x i32>
; CHOSEN: define i32 @falx.step.Range.1(
; CHOSEN-NOT: x i32>

; RUN FORCED range 1 avx2x8 cut
; FORCED: phi <8 x i1>
; FORCED: @llvm.masked.gather.v8i32
define void @kernel(ptr %closure) {
start:
  %links = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  br label %loop
loop:
  %node = phi i64 [ %i, %start ], [ %next.wide, %loop ]
  %at = getelementptr i32, ptr %links, i64 %node
  %next = load i32, ptr %at
  %next.wide = zext i32 %next to i64
  %again = icmp ne i32 %next, 0
  br i1 %again, label %loop, label %done
done:
  store i32 1, ptr %at
  ret void
}
