; A left factor of 16 by 32 is two tiles. The pointers are known to be aligned, so no element moves alone.
; RUN WHOLE nd_range 1 vulkan32 assembly 64 1 1
; FACTS WHOLE 4096 @0
; WHOLE-COUNT-5: OpCooperativeMatrixLoadKHR
; WHOLE-COUNT-2: OpCooperativeMatrixMulAddKHR
; WHOLE-NOT: OpLoopMerge
; WHOLE: OpCooperativeMatrixStoreKHR
; RUN UNKNOWN nd_range 1 vulkan32 assembly 64 1 1
; UNKNOWN: OpLoopMerge {{.*}} Unroll
; RUN SHORT nd_range 1 vulkan32 assembly 48 1 1
; SHORT-NOT: Cooperative
; SHORT: OpGroupNonUniformShuffle
declare void @__falx_matrix_load(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_store(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_multiply(i32, ptr, i32, ptr, i32, ptr, i32, ptr)
define void @kernel(ptr %closure) {
  %a = alloca [1024 x i8], align 16
  %b = alloca [1024 x i8], align 16
  %c = alloca [1024 x i8], align 16
  %out = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  call void @__falx_matrix_load(i32 u0x00002010, ptr %a, ptr %local, i64 32, i32 0)
  call void @__falx_matrix_load(i32 u0x01001020, ptr %b, ptr %local, i64 32, i32 1)
  call void @__falx_matrix_load(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  call void @__falx_matrix_multiply(i32 u0x02021010, ptr %c, i32 u0x00002010, ptr %a, i32 u0x01001020, ptr %b, i32 u0x02021010, ptr %c)
  call void @__falx_matrix_store(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  ret void
}
