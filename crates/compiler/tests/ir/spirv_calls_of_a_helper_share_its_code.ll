; There is one copy of a helper for each side of the barrier.
; RUN CHECK nd_range 1 spirv16 only=helpers
; CHECK-NOT: @falx.helper
; CHECK-COUNT-2: mul i32 {{.*}}, 12345
; CHECK-NOT: 12345
define internal { i32 } @falx.helper.inner(i32 %x) noinline memory(none) nounwind {
  %high = lshr i32 %x, 7
  %mixed = xor i32 %high, %x
  %y = mul i32 %mixed, 12345
  %result = insertvalue { i32 } poison, i32 %y, 0
  ret { i32 } %result
}
define internal { i32 } @falx.helper.outer(i32 %x) noinline memory(none) nounwind {
  %once = call { i32 } @falx.helper.inner(i32 %x)
  %y = extractvalue { i32 } %once, 0
  %twice = call { i32 } @falx.helper.inner(i32 %y)
  ret { i32 } %twice
}
define void @kernel(ptr %closure) {
  %out = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %out, i64 %i
  %x = load i32, ptr %at
  %first = call { i32 } @falx.helper.outer(i32 %x)
  %y = extractvalue { i32 } %first, 0
  %second = call { i32 } @falx.helper.inner(i32 %y)
  %z = extractvalue { i32 } %second, 0
  store i32 %z, ptr %at
  call void @__falx_barrier(i32 1)
  %w = load i32, ptr %out
  %third = call { i32 } @falx.helper.outer(i32 %w)
  %v = extractvalue { i32 } %third, 0
  %sum = add i32 %v, %y
  store i32 %sum, ptr %at
  ret void
}
