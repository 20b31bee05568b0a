; out[i] = in[i % width] + i / width, for the `int` i below n.
; A thread divides once for its four work-items, and tests the bound once.
; RUN WIDE nd_range 1 sm_90 assembly 64 1 1
; FACTS WIDE 1000000 @0 @1 1000 999996
; WIDE: // falx: items=4 axis=0 loops=0 range=1
; WIDE-LABEL: _coarse(
; WIDE: div.u32
; WIDE-NOT: {{div|rem}}.
; WIDE: ld.global.nc.v4.b32
; WIDE-NOT: {{div|rem}}.
; WIDE: st.global.v4.b32

; Four neighbours may lie in two rows.
; RUN ODD nd_range 1 sm_90 assembly 64 1 1
; FACTS ODD 1000000 @0 @1 1001 999996
; ODD: // falx: items=4 axis=0 loops=0 range=1
; ODD-NOT: ld.global.nc.v4

; RUN KEPT nd_range 1 sm_90 assembly 64 1 1
; FACTS KEPT 1000000 @0 @1 1000 999996
; CHOOSE KEPT groups=1
; KEPT: // falx:{{$}}

; RUN EIGHT nd_range 1 sm_90 assembly 64 1 1
; FACTS EIGHT 1000000 @0 @1 1000 999996
; CHOOSE EIGHT wide=0,items=8
; EIGHT: // falx: items=8
; EIGHT-NOT: .v4
declare i64 @__falx_group_id(i32)
declare i64 @__falx_local_size(i32)
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %in.at = getelementptr i8, ptr %closure, i64 8
  %in = load ptr, ptr %in.at
  %width.at = getelementptr i8, ptr %closure, i64 16
  %width.wide = load i64, ptr %width.at
  %width = trunc i64 %width.wide to i32
  %n.at = getelementptr i8, ptr %closure, i64 24
  %n.wide = load i64, ptr %n.at
  %n = trunc i64 %n.wide to i32
  %group = call i64 @__falx_group_id(i32 0)
  %size = call i64 @__falx_local_size(i32 0)
  %local = call i64 @__falx_local_id(i32 0)
  %first = mul i64 %group, %size
  %id = add i64 %first, %local
  %i = trunc i64 %id to i32
  %inside = icmp slt i32 %i, %n
  br i1 %inside, label %work, label %done
work:
  %column = srem i32 %i, %width
  %row = sdiv i32 %i, %width
  %from = getelementptr i32, ptr %in, i32 %column
  %x = load i32, ptr %from
  %y = add i32 %x, %row
  %to = getelementptr i32, ptr %out, i32 %i
  store i32 %y, ptr %to
  br label %done
done:
  ret void
}
