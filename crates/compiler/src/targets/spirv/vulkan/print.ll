; A name between two at signs is a number that `print.rs` fills in. A set of letters is a mask whose
; lowest bit is `A`.

declare ptr @falx_ring()

; A call goes through its arguments twice, in one loop: to count its bytes, and then to write them.
define i32 @falx_printf(ptr %format, ptr %arguments) alwaysinline {
start:
  %ring = call ptr @falx_ring()
  %freed.at = getelementptr i32, ptr %ring, i64 @FREED@
  %reserved.at = getelementptr i32, ptr %ring, i64 @RESERVED@
  %written.at = getelementptr i32, ptr %ring, i64 @WRITTEN@
  %dropped.at = getelementptr i32, ptr %ring, i64 @DROPPED@
  %words.at = getelementptr i32, ptr %ring, i64 @START@
  br label %round
round:
  %writes = phi i1 [ false, %start ], [ true, %accept ]
  %first = phi i32 [ 0, %start ], [ %ticket, %accept ]
  %bytes = call i32 @falx_send(ptr %format, ptr %arguments, ptr %words.at, i32 %first, i1 %writes)
  br i1 %writes, label %done, label %measure
measure:
  ; Once the ring is full, the count must not go on until it wraps.
  %freed = load i32, ptr %freed.at
  %reserved = load atomic i32, ptr %reserved.at syncscope("device") monotonic, align 4
  %used = sub i32 %reserved, %freed
  %is_full = icmp uge i32 %used, @WORDS@
  %is_too_long = icmp ugt i32 %bytes, @MAX_CALL_BYTES@
  %fails = or i1 %is_full, %is_too_long
  br i1 %fails, label %drop, label %reserve
reserve:
  %padded = add i32 %bytes, 7
  %needed = lshr i32 %padded, 2
  %ticket = atomicrmw add ptr %reserved.at, i32 %needed syncscope("device") monotonic
  %last = add i32 %ticket, %needed
  %ahead = sub i32 %last, %freed
  %has_room = icmp ule i32 %ahead, @WORDS@
  br i1 %has_room, label %accept, label %drop
accept:
  %written = atomicrmw add ptr %written.at, i32 %needed syncscope("device") monotonic
  %place = urem i32 %ticket, @WORDS@
  %header.at = getelementptr i32, ptr %words.at, i32 %place
  store i32 %bytes, ptr %header.at
  br label %round
drop:
  %dropped = atomicrmw add ptr %dropped.at, i32 1 syncscope("device") monotonic
  ret i32 -1
done:
  ret i32 0
}

; Counts the bytes of a call, and writes them if asked to. An item is the format or an argument: a
; string of at most `%most` characters if its `%size` is 0, and else a number.
define internal i32 @falx_send(ptr %format, ptr %arguments, ptr %words, i32 %first, i1 %writes) alwaysinline {
start:
  %count.at = alloca i32
  ; The last four bytes. Each store crosses the bus by itself, so only whole words are stored.
  %word.at = alloca i32
  %text.at = alloca ptr
  %offset.at = alloca i32
  ; Within a conversion: the size of an integer, which is 0 outside one, and the precision, or -1.
  %integer.at = alloca i32
  %precision.at = alloca i32
  store i32 0, ptr %count.at
  store i32 0, ptr %word.at
  store ptr %format, ptr %text.at
  store i32 0, ptr %offset.at
  store i32 0, ptr %integer.at
  store i32 -1, ptr %precision.at
  br label %item
item:
  %from = phi ptr [ %format, %start ], [ %next.from, %found ]
  %size = phi i32 [ 0, %start ], [ %next.size, %found ]
  %most = phi i32 [ -1, %start ], [ %next.most, %found ]
  %is_string = icmp eq i32 %size, 0
  %tag = trunc i32 %size to i8
  br label %put
put:
  %byte = phi i8 [ %tag, %item ], [ %read, %fetch ], [ 0, %more ]
  %index = phi i32 [ 0, %item ], [ %after, %fetch ], [ %after, %more ]
  %count = load i32, ptr %count.at
  %counted = add i32 %count, 1
  store i32 %counted, ptr %count.at
  %older = load i32, ptr %word.at
  %newest = zext i8 %byte to i32
  %word = call i32 @llvm.fshr.i32(i32 %newest, i32 %older, i32 8)
  store i32 %word, ptr %word.at
  %part = urem i32 %counted, 4
  %is_whole = icmp eq i32 %part, 0
  %stores = and i1 %writes, %is_whole
  br i1 %stores, label %write, label %written
write:
  call void @falx_put(ptr %words, i32 %first, i32 %count, i32 %word)
  br label %written
written:
  %after = add i32 %index, 1
  %is_zero = icmp eq i8 %byte, 0
  %is_past_tag = icmp ne i32 %index, 0
  %ends_string = and i1 %is_zero, %is_past_tag
  %ends_number = icmp eq i32 %index, %size
  %ends = select i1 %is_string, i1 %ends_string, i1 %ends_number
  br i1 %ends, label %scan, label %more
more:
  %is_cut = icmp eq i32 %index, %most
  br i1 %is_cut, label %put, label %fetch
fetch:
  %at = getelementptr i8, ptr %from, i32 %index
  %read = load i8, ptr %at
  br label %put

  ; Goes on through the format, to where it takes the next argument.
scan:
  %text = load ptr, ptr %text.at
  %letter.8 = load i8, ptr %text
  %letter = zext i8 %letter.8 to i32
  %rest = getelementptr i8, ptr %text, i64 1
  store ptr %rest, ptr %text.at
  %integer = load i32, ptr %integer.at
  %precision = load i32, ptr %precision.at
  %is_end = icmp eq i32 %letter, 0
  %is_percent = icmp eq i32 %letter, 37
  %is_outside = icmp eq i32 %integer, 0
  br i1 %is_end, label %done, label %letters
letters:
  %is_plain = or i1 %is_percent, %is_outside
  br i1 %is_plain, label %plain, label %inside
plain:
  %opens = and i1 %is_percent, %is_outside
  %opened = select i1 %opens, i32 4, i32 0
  store i32 %opened, ptr %integer.at
  store i32 -1, ptr %precision.at
  br label %scan
inside:
  %rank = sub i32 %letter, 65
  %is_letter = icmp ult i32 %rank, 64
  %rank.64 = zext i32 %rank to i64
  %any_bit = shl i64 1, %rank.64
  %bit = select i1 %is_letter, i64 %any_bit, i64 0
  %conversion = and i64 %bit, @CONVERSIONS@
  %converts = icmp ne i64 %conversion, 0
  %is_star = icmp eq i32 %letter, 42
  %takes = or i1 %converts, %is_star
  br i1 %takes, label %take, label %modifier
modifier:
  %digit = sub i32 %letter, 48
  %is_digit = icmp ult i32 %digit, 10
  %has_point = icmp sge i32 %precision, 0
  %extends = and i1 %is_digit, %has_point
  %tens = mul i32 %precision, 10
  %extended = add i32 %tens, %digit
  %kept = select i1 %extends, i32 %extended, i32 %precision
  %is_point = icmp eq i32 %letter, 46
  %new.precision = select i1 %is_point, i32 0, i32 %kept
  store i32 %new.precision, ptr %precision.at
  ; The host stops at a conversion that it does not know too.
  %length = and i64 %bit, @LENGTHS@
  %is_unknown = icmp ne i64 %bit, %length
  %is_l = icmp eq i32 %letter, 108
  %previous.at = getelementptr i8, ptr %text, i64 -1
  %previous = load i8, ptr %previous.at
  %was_l = icmp eq i8 %previous, 108
  %long = select i1 %was_l, i32 8, i32 @LONG_BYTES@
  %sized = select i1 %is_l, i32 %long, i32 %integer
  %wide_length = and i64 %bit, @WIDE_LENGTHS@
  %is_narrow = icmp eq i64 %wide_length, 0
  %new.integer = select i1 %is_narrow, i32 %sized, i32 8
  store i32 %new.integer, ptr %integer.at
  br i1 %is_unknown, label %done, label %scan
take:
  %wide_conversion = and i64 %bit, @WIDE_CONVERSIONS@
  %is_integer = icmp eq i64 %wide_conversion, 0
  %own_bytes = select i1 %is_integer, i32 %integer, i32 8
  %bytes = select i1 %is_star, i32 4, i32 %own_bytes
  %offset = load i32, ptr %offset.at
  %spare = sub i32 %bytes, 1
  %beyond = add i32 %offset, %spare
  %multiples = sub i32 0, %bytes
  %aligned = and i32 %beyond, %multiples
  %next.offset = add i32 %aligned, %bytes
  store i32 %next.offset, ptr %offset.at
  %argument = getelementptr i8, ptr %arguments, i32 %aligned
  br i1 %is_star, label %star, label %value
star:
  %given = load i32, ptr %argument
  %is_width = icmp slt i32 %precision, 0
  %starred = select i1 %is_width, i32 -1, i32 %given
  store i32 %starred, ptr %precision.at
  br label %found
value:
  store i32 0, ptr %integer.at
  %is_s = icmp eq i32 %letter, 115
  br i1 %is_s, label %pointer, label %found
pointer:
  %string = load ptr, ptr %argument
  %is_null = icmp eq ptr %string, null
  br i1 %is_null, label %found, label %characters
characters:
  br label %found
found:
  %next.from = phi ptr [ %argument, %star ], [ %argument, %value ], [ %argument, %pointer ], [ %string, %characters ]
  %next.size = phi i32 [ 4, %star ], [ %bytes, %value ], [ 8, %pointer ], [ 0, %characters ]
  %next.most = phi i32 [ -1, %star ], [ -1, %value ], [ -1, %pointer ], [ %precision, %characters ]
  br label %item
done:
  %total = load i32, ptr %count.at
  br i1 %writes, label %flush, label %leave
flush:
  %last = sub i32 %total, 1
  %tail = load i32, ptr %word.at
  %lacking = mul i32 %total, -8
  %gap = and i32 %lacking, 24
  %last.word = lshr i32 %tail, %gap
  call void @falx_put(ptr %words, i32 %first, i32 %last, i32 %last.word)
  br label %leave
leave:
  ret i32 %total
}

; Stores the word that has the byte `%index` of a call.
define internal void @falx_put(ptr %words, i32 %first, i32 %index, i32 %word) alwaysinline {
  %content = add i32 %first, 1
  %within = udiv i32 %index, 4
  %position = add i32 %content, %within
  %place = urem i32 %position, @WORDS@
  %to = getelementptr i32, ptr %words, i32 %place
  store i32 %word, ptr %to
  ret void
}
