; Each work-item follows a list to its end, and counts the steps.
; RUN USUAL range 1 sm_90 assembly
; FACTS USUAL 1000000 @0 @1
; USUAL: // falx:{{$}}

; Two lists are walked together for as long as both last.
; RUN TWO range 1 sm_90 assembly
; FACTS TWO 1000000 @0 @1
; CHOOSE TWO items=2
; TWO: // falx: items=2
; TWO-LABEL: _coarse(
; TWO: ld.global.nc.b32
; TWO-NOT: bra
; TWO: ld.global.nc.b32
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %links.at = getelementptr i8, ptr %closure, i64 8
  %links = load ptr, ptr %links.at
  %i = call i64 @__falx_global_id(i32 0)
  br label %walk
walk:
  %node = phi i64 [ %i, %start ], [ %next, %walk ]
  %steps = phi i32 [ 0, %start ], [ %more, %walk ]
  %from = getelementptr i32, ptr %links, i64 %node
  %link = load i32, ptr %from
  %next = zext i32 %link to i64
  %more = add i32 %steps, 1
  %goes_on = icmp ne i32 %link, 0
  br i1 %goes_on, label %walk, label %done
done:
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %more, ptr %to
  ret void
}
