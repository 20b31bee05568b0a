; On x86-64 every load acquires and every store releases, so only Arm shows an order that is lost.

; RUN OLD nd_range 1 neonx1 assembly 8 1 1
; RUN OLD nd_range 1 neonx8 assembly 8 1 1
; OLD-DAG: ldar w
; OLD-DAG: ldaxr w
; OLD-DAG: stlxr w
; OLD-DAG: dmb ish{{$}}
; OLD-DAG: stlr w

; RUN NEW nd_range 1 sve256x8 assembly 8 1 1
; NEW-DAG: ldar w
; NEW-DAG: ldaddal w
; NEW-DAG: dmb ish{{$}}
; NEW-DAG: stlr w
declare void @__falx_fence(i32, i32)
define void @kernel(ptr %closure) {
  %flags = load ptr, ptr %closure
  %total.at = getelementptr i8, ptr %closure, i64 8
  %total = load ptr, ptr %total.at
  %i = call i64 @__falx_global_id(i32 0)
  %flag = getelementptr i32, ptr %flags, i64 %i
  %seen = call i32 @__falx_atomic_u32(i32 0, ptr %flag, i32 0, i32 1, i32 3)
  %old = call i32 @__falx_atomic_u32(i32 3, ptr %total, i32 %seen, i32 3, i32 3)
  call void @__falx_fence(i32 4, i32 3)
  call i32 @__falx_atomic_u32(i32 1, ptr %flag, i32 %old, i32 2, i32 3)
  ret void
}
