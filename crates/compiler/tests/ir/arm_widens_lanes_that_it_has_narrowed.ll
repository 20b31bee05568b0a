; LLVM 22 aborts on this if it uses the whole of a long vector of SVE.
; RUN BYTES range 1 sve256x8 assembly
; RUN BYTES range 1 sve512x8 assembly
; BYTES: fcvtzu
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %out.at = getelementptr i8, ptr %closure, i64 8
  %out = load ptr, ptr %out.at
  %i = call i64 @__falx_global_id(i32 0)
  %x.at = getelementptr float, ptr %data, i64 %i
  %x = load float, ptr %x.at
  %byte = call i8 @llvm.fptoui.sat.i8.f32(float %x)
  %wide = zext i8 %byte to i16
  %y.at = getelementptr i16, ptr %out, i64 %i
  store i16 %wide, ptr %y.at
  ret void
}
