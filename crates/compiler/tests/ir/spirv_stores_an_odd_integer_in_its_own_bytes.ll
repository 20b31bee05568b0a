; RUN CL single 1 spirv1 optimised
; CL-NOT: i24
; CL: store i16
; CL: store i8
; CL-NOT: store
define void @kernel(ptr %closure) {
  %pixel = load ptr, ptr %closure
  %old = load i24, ptr %pixel, align 1
  %new = mul i24 %old, 3
  store i24 %new, ptr %pixel, align 1
  ret void
}
