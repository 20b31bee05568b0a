; RUN SPARSE range 1 sm_90 assembly
; FACTS SPARSE 5000 @0 @1
; SPARSE: overlaps=1
; SPARSE-NOT: ld.global
; SPARSE: griddepcontrol.wait;
; SPARSE-NEXT: griddepcontrol.launch_dependents;
; SPARSE: ld.global.b32

; RUN DENSE range 1 sm_90 assembly
; FACTS DENSE 1000000 @0 @1
; RUN DENSE range 1 sm_86 assembly
; DENSE-NOT: {{overlaps|griddepcontrol}}
; DENSE: ld.global.nc

; RUN IN_PLACE range 1 sm_90 assembly
; FACTS IN_PLACE 1000000 @0 @0
; IN_PLACE: overlaps=1
; IN_PLACE: griddepcontrol.wait;
; IN_PLACE-NOT: launch_dependents
define void @kernel(ptr %closure) {
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %i = call i64 @__falx_global_id(i32 0)
  %from = getelementptr float, ptr %in, i64 %i
  %value = load float, ptr %from
  %to = getelementptr float, ptr %out, i64 %i
  store float %value, ptr %to
  ret void
}
