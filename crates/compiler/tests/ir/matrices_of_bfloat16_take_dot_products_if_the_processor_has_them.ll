; RUN CHECK nd_range 1 avx512x16 assembly 16 1 1
; CHECK-DAG: vdpbf16ps
; CHECK-DAG: vfmadd231ps {{.*}}{1to16}
; RUN OLDER nd_range 1 avx2x8 assembly 16 1 1
; OLDER-NOT: vdpbf16ps
; OLDER: vfmadd231ps {{.*}}%ymm
declare void @__falx_matrix_load(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_store(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_multiply(i32, ptr, i32, ptr, i32, ptr, i32, ptr)
define void @kernel(ptr %closure) {
  %a = alloca [512 x i8], align 16
  %b = alloca [512 x i8], align 16
  %c = alloca [1024 x i8], align 16
  %out = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  call void @__falx_matrix_load(i32 u0x00011010, ptr %a, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x01011010, ptr %b, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  call void @__falx_matrix_multiply(i32 u0x02021010, ptr %c, i32 u0x00011010, ptr %a, i32 u0x01011010, ptr %b, i32 u0x02021010, ptr %c)
  call void @__falx_matrix_store(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  ret void
}
