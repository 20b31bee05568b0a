; RUN CHECK nd_range 1 sm_90 only=name-whole-sub-groups
; CHECK: %before = call i64 @__falx_ballot(i64 -1,
; CHECK: %inside = call i64 @__falx_ballot(i64 0,
; CHECK: %after = call i64 @__falx_ballot(i64 -1,

; RUN PTX nd_range 1 sm_90 assembly 32 1 1
; PTX: vote.sync.ballot.b32 {{.*}}, -1;
; PTX: activemask
; RUN CL nd_range 1 spirv16 assembly 32 1 1
; CL: SPIR-V 1.3
; CL: OpGroupNonUniformBallot

; Over a range, each work-item is a group of its own.
; RUN RANGE range 1 avx2 only=groups-of-one
; RANGE: define void @falx.work_item
; RANGE-NOT: call i64 @__falx_ballot
declare i64 @__falx_ballot(i64, i32)
define void @kernel(ptr %closure) {
start:
  %out = load ptr, ptr %closure
  %id = call i64 @__falx_local_id(i32 0)
  %vote = trunc i64 %id to i32
  %before = call i64 @__falx_ballot(i64 0, i32 %vote)
  store volatile i64 %before, ptr %out
  %is_low = icmp ult i64 %id, 5
  br i1 %is_low, label %low, label %join
low:
  %inside = call i64 @__falx_ballot(i64 0, i32 %vote)
  store volatile i64 %inside, ptr %out
  br label %join
join:
  %after = call i64 @__falx_ballot(i64 0, i32 %vote)
  store volatile i64 %after, ptr %out
  ret void
}
