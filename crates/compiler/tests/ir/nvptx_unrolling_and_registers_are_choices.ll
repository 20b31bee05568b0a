; RUN LONG range 1 sm_90 assembly
; FACTS LONG 1000000 @0 @1 1000
; CHOOSE LONG items=1,unroll=256,resident=2048
; LONG: .maxntid 256
; LONG-NEXT: .minnctapersm 8
; LONG-COUNT-17: ld.global.nc.b32

; RUN USUAL range 1 sm_90 assembly
; FACTS USUAL 1000000 @0 @1 1000
; USUAL-NOT: .minnctapersm
; USUAL-COUNT-17: ld.global.nc.b32

; A launch that cannot fill the GPU starts more loads at once without being asked, also in the rounds that remain.
; RUN SPARSE range 1 sm_90 assembly
; FACTS SPARSE 5000 @0 @1 1000
; SPARSE: .minnctapersm 1
; SPARSE-COUNT-42: ld.global.b32
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %n.at = getelementptr i8, ptr %closure, i64 16
  %n = load i64, ptr %n.at
  %i = call i64 @__falx_global_id(i32 0)
  br label %loop
loop:
  %k = phi i64 [ 0, %start ], [ %next, %loop ]
  %sum = phi float [ 0.0, %start ], [ %more, %loop ]
  %index = xor i64 %k, %i
  %from = getelementptr float, ptr %in, i64 %index
  %term = load float, ptr %from
  %more = fadd float %sum, %term
  %next = add i64 %k, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  %to = getelementptr float, ptr %out, i64 %i
  store float %more, ptr %to
  ret void
}
