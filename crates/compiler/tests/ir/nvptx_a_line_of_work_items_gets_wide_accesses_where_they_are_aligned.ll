; RUN WIDE range 1 sm_90 assembly
; FACTS WIDE 1000000 @0 @1
; WIDE: // falx: items=4 axis=0
; WIDE-LABEL: _coarse(
; WIDE-NOT: %nctaid
; WIDE: setp.{{(lt|ge)}}.u32
; WIDE: ld.global.nc.v4.b32
; WIDE: st.global.v4.b32

; Otherwise the work-items are a warp apart, and all their loads still come first.
; RUN SHIFTED range 1 sm_90 assembly
; FACTS SHIFTED 1000000 @0+ @1+
; SHIFTED-LABEL: _coarse(
; SHIFTED-NOT: .v4
; SHIFTED: ld.global.nc.b32 {{.*}}+128]
; SHIFTED-NEXT: ld.global.nc.b32 {{.*}}+256]
; SHIFTED-NEXT: ld.global.nc.b32 {{.*}}+384]
; SHIFTED-COUNT-4: st.global.b32

; RUN ALIASED range 1 sm_90 assembly
; FACTS ALIASED 1000000 @0 @0
; ALIASED-NOT: .nc
; ALIASED: ld.global.v4.b32

; Code for any launch assumes nothing, and strides over the grid.
; RUN GENERAL range 1 sm_90 assembly
; GENERAL: // falx: items=4 axis=0
; GENERAL-LABEL: _coarse(
; GENERAL: %nctaid.x
; GENERAL-NOT: {{\.nc|\.v4}}
define void @kernel(ptr %closure) {
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %i = call i64 @__falx_global_id(i32 0)
  %from = getelementptr float, ptr %in, i64 %i
  %x = load float, ptr %from
  %y = fmul float %x, 3.0
  %to = getelementptr float, ptr %out, i64 %i
  store float %y, ptr %to
  ret void
}
