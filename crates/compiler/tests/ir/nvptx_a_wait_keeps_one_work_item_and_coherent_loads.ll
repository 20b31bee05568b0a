; RUN LARGE range 1 sm_90 assembly
; FACTS LARGE 1000000 @0 @1 @2
; LARGE: // falx: overlaps=1{{$}}
; LARGE-NOT: {{\.nc|_coarse|minnctapersm}}

; A launch that cannot fill the GPU may use more registers.
; RUN SMALL range 1 sm_90 assembly
; FACTS SMALL 5000 @0 @1 @2
; SMALL: .minnctapersm 1
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %flag.at = getelementptr i8, ptr %closure, i64 16
  %flag = load ptr, ptr %flag.at
  br label %wait
wait:
  %state = call i32 @__falx_atomic_u32(i32 0, ptr %flag, i32 0, i32 1, i32 3)
  %is_early = icmp eq i32 %state, 0
  br i1 %is_early, label %wait, label %copy
copy:
  %x = load i32, ptr %in
  store i32 %x, ptr %out
  ret void
}
