; RUN SINGLE single 1 avx2 optimised
; SINGLE: @falx_steps = constant i32 {{[0-9]$}}
; RUN RANGE range 1 avx2 optimised
; RANGE: @falx_steps = constant i32 {{[0-9]$}}
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  store i32 1, ptr %data
  ret void
}
