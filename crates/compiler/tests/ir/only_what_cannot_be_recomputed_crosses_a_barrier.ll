; RUN CPU nd_range 1 avx512x16 cut 64 1 1
; CPU: define i32 @falx.step.Rows.16(
; CPU-NOT: store {{i64|ptr}}
; CPU: switch i32
; CPU: load <16 x float>
; CPU-NOT: store {{i64|ptr}}
; CPU: store <16 x float> {{.*}} align 64
; CPU: ret i32 1

; RUN ALONE nd_range 1 avx512x16 cut 16 1 1
; ALONE-NOT: ret i32 1

; RUN GPU nd_range 1 sm_90 assembly 64 1 1
; GPU: st.shared.b32
; GPU: bar.sync
; GPU: ld.shared.b32 {{.*}}[falx_local+4096]
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %offset.at = getelementptr i8, ptr %closure, i64 8
  %given = load i64, ptr %offset.at
  %offset = call i64 @__falx_steady(i64 %given)
  %local = call ptr @__falx_local_memory()
  %tile = getelementptr i8, ptr %local, i64 %offset
  %i = call i64 @__falx_global_id(i32 0)
  %l = call i64 @__falx_local_id(i32 0)
  %at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %at
  %slot = getelementptr float, ptr %tile, i64 %l
  store float %x, ptr %slot
  call void @__falx_barrier(i32 1)
  %first = load float, ptr %tile
  %y = fsub float %x, %first
  store float %y, ptr %at
  ret void
}
