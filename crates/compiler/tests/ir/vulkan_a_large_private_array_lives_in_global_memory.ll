; RUN CHECK range 1 vulkan32 optimised
; CHECK-NOT: alloca
; Its place follows from the number of the work-item in the grid.
; CHECK: NumWorkgroups
define void @kernel(ptr %closure) {
  %array = alloca [5000 x i32]
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %own = getelementptr i32, ptr %array, i64 %i
  store i32 7, ptr %own
  %j = load i32, ptr %data
  %any = getelementptr i32, ptr %array, i32 %j
  %x = load i32, ptr %any
  store i32 %x, ptr %data
  ret void
}
