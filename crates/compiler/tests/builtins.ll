; What the files in ir/ may call.
declare i64 @__falx_global_id(i32)
declare i64 @__falx_local_id(i32)
declare i64 @__falx_steady(i64)
declare ptr @__falx_local_memory()
declare void @__falx_barrier(i32)
declare i32 @__falx_reduce_u32(i32, i32, i32)
declare i32 @__falx_atomic_u32(i32, ptr, i32, i32, i32)
declare void @__assert_fail(ptr, ptr, i32, ptr)
