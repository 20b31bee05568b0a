; RUN CHECK nd_range 1 avx512x16 assembly 16 1 1
; CHECK-DAG: __falx_cpu_features
; CHECK-DAG: vpdpbusd
; RUN GPU nd_range 1 sm_80 assembly 32 1 1
; GPU-COUNT-2: mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32
declare void @__falx_matrix_load(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_store(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_multiply(i32, ptr, i32, ptr, i32, ptr, i32, ptr)
define void @kernel(ptr %closure) {
  %a = alloca [256 x i8], align 16
  %b = alloca [256 x i8], align 16
  %c = alloca [1024 x i8], align 16
  %out = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  call void @__falx_matrix_load(i32 u0x00041010, ptr %a, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x01041010, ptr %b, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x02061010, ptr %c, ptr %out, i64 16, i32 0)
  call void @__falx_matrix_multiply(i32 u0x02061010, ptr %c, i32 u0x00041010, ptr %a, i32 u0x01041010, ptr %b, i32 u0x02061010, ptr %c)
  call void @__falx_matrix_store(i32 u0x02061010, ptr %c, ptr %out, i64 16, i32 0)
  ret void
}
