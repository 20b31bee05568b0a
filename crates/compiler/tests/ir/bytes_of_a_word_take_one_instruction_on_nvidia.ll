; RUN CHECK single 1 sm_90 assembly
; CHECK-NOT: mul.lo
; CHECK: and.b32 [[NIBBLES:%r[0-9]+]], {{.*}}, 252645135;
; CHECK: dp4a.s32.s32 {{.*}}[[NIBBLES]]
; CHECK-NOT: mul.lo
; CHECK: prmt.b32
; CHECK-NOT: shr.u64
; CHECK: ret;
define void @kernel(ptr %closure) {
  %p = load ptr, ptr %closure
  %x = load volatile i32, ptr %p
  %y = load volatile i32, ptr %p
  %sum0 = load volatile i32, ptr %p
  %xs0 = lshr i32 %x, 4
  %x0 = and i32 %xs0, 15
  %ys0 = shl i32 %y, 24
  %y0 = ashr i32 %ys0, 24
  %product0 = mul i32 %x0, %y0
  %sum1 = add i32 %sum0, %product0
  %xs1 = lshr i32 %x, 12
  %x1 = and i32 %xs1, 15
  %ys1 = shl i32 %y, 16
  %y1 = ashr i32 %ys1, 24
  %product1 = mul i32 %x1, %y1
  %sum2 = add i32 %sum1, %product1
  %xs2 = lshr i32 %x, 20
  %x2 = and i32 %xs2, 15
  %ys2 = shl i32 %y, 8
  %y2 = ashr i32 %ys2, 24
  %product2 = mul i32 %x2, %y2
  %sum3 = add i32 %sum2, %product2
  %xs3 = lshr i32 %x, 28
  %x3 = and i32 %xs3, 15
  %ys3 = shl i32 %y, 0
  %y3 = ashr i32 %ys3, 24
  %product3 = mul i32 %x3, %y3
  %sum4 = add i32 %sum3, %product3
  store volatile i32 %sum4, ptr %p
  %pair = load volatile i64, ptr %p
  %picks = load volatile i32, ptr %p
  %word0 = and i32 0, 0
  %digits0 = lshr i32 %picks, 0
  %digit0 = and i32 %digits0, 7
  %bits0 = mul i32 %digit0, 8
  %distance0 = zext i32 %bits0 to i64
  %moved0 = lshr i64 %pair, %distance0
  %byte0 = trunc i64 %moved0 to i8
  %wide0 = zext i8 %byte0 to i32
  %placed0 = shl i32 %wide0, 0
  %word1 = or i32 %word0, %placed0
  %digits1 = lshr i32 %picks, 4
  %digit1 = and i32 %digits1, 7
  %bits1 = mul i32 %digit1, 8
  %distance1 = zext i32 %bits1 to i64
  %moved1 = lshr i64 %pair, %distance1
  %byte1 = trunc i64 %moved1 to i8
  %wide1 = zext i8 %byte1 to i32
  %placed1 = shl i32 %wide1, 8
  %word2 = or i32 %word1, %placed1
  %digits2 = lshr i32 %picks, 8
  %digit2 = and i32 %digits2, 7
  %bits2 = mul i32 %digit2, 8
  %distance2 = zext i32 %bits2 to i64
  %moved2 = lshr i64 %pair, %distance2
  %byte2 = trunc i64 %moved2 to i8
  %wide2 = zext i8 %byte2 to i32
  %placed2 = shl i32 %wide2, 16
  %word3 = or i32 %word2, %placed2
  %digits3 = lshr i32 %picks, 12
  %digit3 = and i32 %digits3, 7
  %bits3 = mul i32 %digit3, 8
  %distance3 = zext i32 %bits3 to i64
  %moved3 = lshr i64 %pair, %distance3
  %byte3 = trunc i64 %moved3 to i8
  %wide3 = zext i8 %byte3 to i32
  %placed3 = shl i32 %wide3, 24
  %word4 = or i32 %word3, %placed3
  store volatile i32 %word4, ptr %p
  ret void
}
