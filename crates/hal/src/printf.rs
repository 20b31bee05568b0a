//! `printf` for kernels, whose arguments come packed in memory.

use std::ffi::{CStr, c_char, c_int, c_long};

unsafe extern "C" {
    // Microsoft's own function lacks C99's conversions.
    #[cfg_attr(windows, link_name = "__mingw_snprintf")]
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    #[cfg(not(windows))]
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    #[cfg_attr(not(target_vendor = "apple"), link_name = "stdout")]
    static STDOUT: *mut libc::FILE;
    #[cfg(windows)]
    fn __acrt_iob_func(index: u32) -> *mut libc::FILE;
}

/// Writes to C's `stdout` in one call, so that the text stays whole and in order with the host's
/// own. Returns the number of bytes written.
pub fn write(text: &[u8]) -> usize {
    // SAFETY: the pointer and the length describe `text`.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout()) }
}

/// C's `stdout`, which is always valid.
pub fn stdout() -> *mut libc::FILE {
    // SAFETY: the C library sets the stream up before any code runs.
    unsafe {
        #[cfg(windows)]
        return __acrt_iob_func(1);
        #[cfg(not(windows))]
        STDOUT
    }
}

/// Formats as `printf` does. From a conversion that devices lack, such as `%n` or `%Lf`, the rest
/// of the text is copied as it stands.
///
/// # Safety
/// `arguments` holds a value for each conversion, promoted and at its natural alignment.
pub unsafe fn format(text: &CStr, arguments: *const u8) -> Vec<u8> {
    let mut arguments = Arguments { base: arguments, offset: 0 };
    let (mut rest, mut output) = (text.to_bytes(), Vec::new());
    loop {
        output.extend_from_slice(take_while(&mut rest, |byte| byte != b'%'));
        let Some(mut conversion) = rest.strip_prefix(b"%") else { return output };
        // SAFETY: the caller vouches for the arguments.
        let Some(converted) = (unsafe { convert(&mut conversion, &mut arguments) }) else {
            return [&output, rest].concat();
        };
        output.extend(converted);
        rest = conversion;
    }
}

/// The text of a call as a kernel sends it: the format and then the arguments. A string is a zero, its
/// characters and a zero; a number is its size and its bytes.
pub fn format_call(mut call: &[u8]) -> Vec<u8> {
    // The format comes first, and is packed as any other string.
    let (mut packed, mut text) = (Vec::new(), None);
    while let Some(&size) = call.split_off_first() {
        let address;
        let value = if size == 0 {
            let Ok(string) = CStr::from_bytes_until_nul(call) else { break };
            (address, call) = (
                string.as_ptr().expose_provenance().to_ne_bytes(),
                &call[string.count_bytes() + 1..],
            );
            text.get_or_insert(string);
            &address[..]
        } else {
            let Some(value) = call.split_off(..usize::from(size)) else { break };
            value
        };
        packed.resize(packed.len().next_multiple_of(value.len()), 0);
        packed.extend_from_slice(value);
    }
    // SAFETY: the kernel has sent a value for each conversion that the host knows.
    text.map_or_else(Vec::new, |text| unsafe {
        format(text, packed[size_of::<usize>()..].as_ptr())
    })
}

struct Arguments {
    base: *const u8,
    offset: usize,
}

impl Arguments {
    /// # Safety
    /// The next argument is a `T`.
    unsafe fn next<T>(&mut self) -> T {
        let at = self.offset.next_multiple_of(size_of::<T>());
        self.offset = at + size_of::<T>();
        // SAFETY: the caller vouches for it.
        unsafe { self.base.add(at).cast::<T>().read_unaligned() }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    taken
}

/// Consumes the conversion after a `%`, with its arguments, and has C's library format it.
///
/// # Safety
/// The next arguments are those that the conversion names.
unsafe fn convert(text: &mut &[u8], arguments: &mut Arguments) -> Option<Vec<u8>> {
    let mut spec = b"%".to_vec();
    for &byte in take_while(text, |byte| b"-+ #'.*".contains(&byte) || byte.is_ascii_digit()) {
        if byte != b'*' {
            spec.push(byte);
            continue;
        }
        // SAFETY: an asterisk names an `int`.
        let number = unsafe { arguments.next::<c_int>() };
        // A negative precision counts as none.
        if number >= 0 || spec.pop_if(|last| *last == b'.').is_none() {
            spec.extend(number.to_string().bytes());
        }
    }
    let length = take_while(text, |byte| b"hljztL".contains(&byte));
    let letter = *text.split_off_first()?;

    macro_rules! print_next {
        ($type:ty, $length:expr) => {{
            let spec = [&spec, &$length[..], &[letter, 0]].concat();
            // SAFETY: the conversion names this type, and `snprintf` is told the buffer's size.
            unsafe {
                let value = arguments.next::<$type>();
                let size = snprintf(std::ptr::null_mut(), 0, spec.as_ptr().cast(), value);
                let mut buffer = vec![0u8; usize::try_from(size).ok()? + 1];
                snprintf(buffer.as_mut_ptr().cast(), buffer.len(), spec.as_ptr().cast(), value);
                buffer.pop();
                Some(buffer)
            }
        }};
    }
    let integer = b"diouxX".contains(&letter);
    match length {
        b"" if letter == b'%' => Some(b"%".to_vec()),
        b"" if letter == b'c' => print_next!(c_int, b""),
        b"" if letter == b's' || letter == b'p' => print_next!(*const c_char, b""),
        b"" | b"l" if b"aAeEfFgG".contains(&letter) => print_next!(f64, b""),
        b"" | b"h" | b"hh" if integer => print_next!(c_int, length),
        b"l" if integer => print_next!(c_long, length),
        b"ll" | b"j" | b"z" | b"t" if integer => print_next!(i64, b"ll"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_call_is_formatted_from_its_strings_and_numbers() {
        let call =
            [&b"\0%d %s %.1f\0\x04"[..], &7i32.to_le_bytes(), b"\0ab\0\x08", &2.5f64.to_le_bytes()];
        assert_eq!(super::format_call(&call.concat()), b"7 ab 2.5");
    }
}
