; RUN NEW nd_range 1 sm_90 assembly 32 1 1
; NEW-NOT: .func
; NEW-NOT: .local
; NEW-DAG: ldmatrix.sync.aligned.m8n8.x4.shared.b16
; NEW-DAG: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16
; NEW-COUNT-2: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
; NEW-NOT: mma.sync
; RUN TURING nd_range 1 sm_75 assembly 32 1 1
; TURING-COUNT-4: mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
; RUN VOLTA nd_range 1 sm_70 assembly 32 1 1
; VOLTA-NOT: mma.sync
; VOLTA: shfl.sync.idx
; RUN SHORT nd_range 1 sm_90 assembly 48 1 1
; SHORT-NOT: mma.sync
; SHORT: shfl.sync.idx
declare void @__falx_matrix_load(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_store(i32, ptr, ptr, i64, i32)
declare void @__falx_matrix_multiply(i32, ptr, i32, ptr, i32, ptr, i32, ptr)
define void @kernel(ptr %closure) {
  %a = alloca [512 x i8], align 16
  %b = alloca [512 x i8], align 16
  %c = alloca [1024 x i8], align 16
  %out = load ptr, ptr %closure
  %local = call ptr @__falx_local_memory()
  call void @__falx_matrix_load(i32 u0x00001010, ptr %a, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x01001010, ptr %b, ptr %local, i64 16, i32 0)
  call void @__falx_matrix_load(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  call void @__falx_matrix_multiply(i32 u0x02021010, ptr %c, i32 u0x00001010, ptr %a, i32 u0x01001010, ptr %b, i32 u0x02021010, ptr %c)
  call void @__falx_matrix_store(i32 u0x02021010, ptr %c, ptr %out, i64 16, i32 0)
  ret void
}
