; RUN CPU nd_range 1 spirv16cpu linked
; CPU-NOT: call void @__falx_barrier
; CPU: ret void

; RUN GPU nd_range 1 spirv16 assembly
; GPU: OpControlBarrier
declare zeroext i1 @__falx_unrolls()
define void @kernel(ptr %closure) {
  %unrolls = call zeroext i1 @__falx_unrolls()
  br i1 %unrolls, label %tiles, label %done
tiles:
  call void @__falx_barrier(i32 1)
  br label %done
done:
  ret void
}
