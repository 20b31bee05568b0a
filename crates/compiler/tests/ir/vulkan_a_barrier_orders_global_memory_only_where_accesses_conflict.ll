; The last operand acquires and releases local memory, and with 64 more, global memory too.
; RUN APART nd_range 1 vulkan32 barriers 64 1 1
; FACTS APART 4096 @0 @1
; APART: load i32, {{.*}} !invariant.load
; APART: ControlBarrier"(i32 2, i32 2, i32 24840)
; RUN ALIASED nd_range 1 vulkan32 barriers 64 1 1
; FACTS ALIASED 4096 @0 @0
; ALIASED-NOT: !invariant.load
; ALIASED: ControlBarrier"(i32 2, i32 2, i32 24904)
define void @kernel(ptr %closure) {
  %in = load ptr, ptr %closure
  %second = getelementptr i8, ptr %closure, i64 8
  %out = load ptr, ptr %second
  %i = call i64 @__falx_global_id(i32 0)
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  call void @__falx_barrier(i32 1)
  %other = xor i64 %i, 1
  %to = getelementptr i32, ptr %out, i64 %other
  store i32 %x, ptr %to
  ret void
}
