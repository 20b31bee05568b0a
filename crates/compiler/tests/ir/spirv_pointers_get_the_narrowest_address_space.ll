; RUN CL nd_range 1 spirv16 assembly 64 1 1
; CL: OpExecutionMode {{.*}} LocalSize 64 1 1
; CL-NOT: SubgroupSize
; CL: [[GLOBAL:%[0-9]+]] = OpTypePointer CrossWorkgroup
; The one generic pointer gives the address of local memory, which the kernel aligns.
; CL: [[START:%[0-9]+]] = OpPtrCastToGeneric
; CL-NEXT: OpConvertPtrToU {{.*}} [[START]]
; CL-NOT: Generic
; CL: OpControlBarrier
; CL-NOT: Generic
; CL: OpConvertUToPtr [[GLOBAL]]
; CL-NOT: Generic
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_local_id(i32 0)
  %tile = call ptr @__falx_local_memory()
  %own = getelementptr ptr, ptr %tile, i64 %i
  %global = getelementptr float, ptr %data, i64 %i
  store ptr %global, ptr %own
  call void @__falx_barrier(i32 1)
  %first = load ptr, ptr %tile
  store float 1.0, ptr %first
  ret void
}
