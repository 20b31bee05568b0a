; The string functions that kernels may call, for targets without a C library.

define linkonce_odr i64 @strlen(ptr %text) alwaysinline {
start:
  br label %next
next:
  %length = phi i64 [ 0, %start ], [ %longer, %next ]
  %longer = add i64 %length, 1
  %at = getelementptr i8, ptr %text, i64 %length
  %byte = load i8, ptr %at
  %ended = icmp eq i8 %byte, 0
  br i1 %ended, label %done, label %next
done:
  ret i64 %length
}

define linkonce_odr i32 @memcmp(ptr %a, ptr %b, i64 %size) alwaysinline {
start:
  br label %next
next:
  %index = phi i64 [ 0, %start ], [ %after, %compare ]
  %ended = icmp eq i64 %index, %size
  br i1 %ended, label %done, label %compare
compare:
  %after = add i64 %index, 1
  %a.at = getelementptr i8, ptr %a, i64 %index
  %b.at = getelementptr i8, ptr %b, i64 %index
  %a.byte = load i8, ptr %a.at
  %b.byte = load i8, ptr %b.at
  %order = call i32 @llvm.ucmp.i32.i8(i8 %a.byte, i8 %b.byte)
  %same = icmp eq i32 %order, 0
  br i1 %same, label %next, label %done
done:
  %result = phi i32 [ 0, %next ], [ %order, %compare ]
  ret i32 %result
}

define linkonce_odr i32 @bcmp(ptr %a, ptr %b, i64 %size) alwaysinline {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %size)
  ret i32 %order
}
