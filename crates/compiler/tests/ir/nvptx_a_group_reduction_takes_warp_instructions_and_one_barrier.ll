; RUN REDUX nd_range 1 sm_90 assembly 256 1 1
; FACTS REDUX 1048576
; REDUX: // falx: items=4 axis=0 loops=1
; REDUX: redux.sync.add
; REDUX: bar.sync
; REDUX-NOT: bar.sync
; REDUX: redux.sync.add
; REDUX-NOT: bar.sync
; REDUX-LABEL: _coarse(
; REDUX-COUNT-4: ld.global.b32
; REDUX-COUNT-4: redux.sync.add

; RUN SHUFFLES nd_range 1 sm_70 assembly 96 1 1
; SHUFFLES: // falx:{{$}}
; SHUFFLES-COUNT-5: shfl.sync.bfly.b32 {{.*}}, 31, -1;
; SHUFFLES-NOT: shfl
define void @kernel(ptr %closure) {
  %data = load ptr, ptr %closure
  %i = call i64 @__falx_global_id(i32 0)
  %at = getelementptr i32, ptr %data, i64 %i
  %x = load i32, ptr %at
  %sum = call i32 @__falx_reduce_u32(i32 1, i32 0, i32 %x)
  store i32 %sum, ptr %at
  ret void
}
