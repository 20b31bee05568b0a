; RUN NEON range 1 neon assembly
; NEON: fmla v{{[0-9]+}}.4s
; NEON-NOT: {{z[0-9]+\.s}}

; RUN SVE range 1 sve assembly
; SVE-DAG: fmla v{{[0-9]+}}.4s
; SVE-DAG: st1w { z{{[0-9]+}}.s }, p{{[0-7]}}

; RUN WIDE range 1 sve256 assembly
; RUN WIDE range 1 sve512 assembly
; WIDE-DAG: {{fmla|fmad}} z{{[0-9]+}}.s
; WIDE-DAG: ld1w { z{{[0-9]+}}.{{[sd]}} }, p{{[0-7]}}/z, [{{.*}}z{{[0-9]+}}.{{[sd]}}
; WIDE-DAG: st1w { z{{[0-9]+}}.s }, p{{[0-7]}}
define void @kernel(ptr %closure) {
  %indices = load ptr, ptr %closure
  %values.at = getelementptr i8, ptr %closure, i64 8
  %values = load ptr, ptr %values.at
  %out.at = getelementptr i8, ptr %closure, i64 16
  %out = load ptr, ptr %out.at
  %i = call i64 @__falx_global_id(i32 0)
  %index.at = getelementptr i32, ptr %indices, i64 %i
  %index = load i32, ptr %index.at
  %x.at = getelementptr float, ptr %values, i32 %index
  %x = load float, ptr %x.at
  %y.at = getelementptr float, ptr %out, i64 %i
  %y = load float, ptr %y.at
  %a = call float @llvm.fma.f32(float %x, float %x, float %y)
  %b = call float @llvm.fma.f32(float %a, float %x, float %y)
  %is_wanted = fcmp ogt float %b, 0.0
  br i1 %is_wanted, label %write, label %end
write:
  store float %b, ptr %y.at
  br label %end
end:
  ret void
}
