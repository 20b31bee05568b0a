; RUN CHECK nd_range 1 avx512x16 cut 64 1 1
; CHECK-LABEL: define i32 @falx.step
; CHECK-NOT: br i1
; CHECK: select <16 x i1>
define void @kernel(ptr %closure) {
start:
  %from = load ptr, ptr %closure
  %to.at = getelementptr i8, ptr %closure, i64 8
  %to = load ptr, ptr %to.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %from, i64 %i
  %x = load i32, ptr %at
  %is_large = icmp sgt i32 %x, 7
  br i1 %is_large, label %mix, label %done
mix:
  %a = mul i32 %x, %x
  %b = xor i32 %a, 5
  %c = mul i32 %b, %a
  %d = lshr i32 %c, 3
  %e = mul i32 %d, %b
  br label %done
done:
  %y = phi i32 [ %x, %start ], [ %e, %mix ]
  %out = getelementptr i32, ptr %to, i64 %i
  store i32 %y, ptr %out
  ret void
}
