//! Values as plain bits, whatever their padding holds.

use crate::kernel::builtins::__falx_freeze;
use crate::{Data, is_device};
use std::mem::MaybeUninit;

/// The bytes of a value. Only the host has this.
pub(crate) fn bytes_of<T>(value: &mut MaybeUninit<T>) -> &[u8] {
    let start = value.as_mut_ptr();
    // SAFETY: assembly that is given the address may have written any bytes, so the compiler must
    // take them all as initialised.
    unsafe {
        std::arch::asm!("/* {} */", in(reg) start.cast::<u8>(), options(nostack, preserves_flags));
        std::slice::from_raw_parts(start.cast(), size_of::<T>())
    }
}

/// The number of 32-bit words that hold a `T`.
pub(crate) const fn count<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// The number of a `T`'s bytes that one of its words has.
#[inline(always)]
fn length<T>(word: usize) -> usize {
    (size_of::<T>() - 4 * word).min(4)
}

/// One word of a value.
#[inline(always)]
pub(crate) fn get<T: Data>(value: &T, index: usize) -> u32 {
    assert!(index < count::<T>());
    let mut word = MaybeUninit::new(0u32);
    // SAFETY: the bytes are within the value, and padding stays uninitialised until it is frozen.
    unsafe {
        let source = std::ptr::from_ref(value).cast::<u8>().add(4 * index);
        word.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(source, length::<T>(index));
    }
    match is_device() {
        true => __falx_freeze(word),
        false => u32::from_ne_bytes(bytes_of(&mut word).try_into().expect("it has four")),
    }
}

/// The value that has these words.
///
/// # Safety
///
/// They must all be those of one value, unless every bit pattern is valid.
#[inline(always)]
pub(crate) unsafe fn join<T: Data>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: each byte of the value is written, and the caller promises that they are valid.
    unsafe {
        for index in 0..count::<T>() {
            let (source, target) = (word(index).to_ne_bytes(), value.as_mut_ptr().cast::<u8>());
            target.add(4 * index).copy_from_nonoverlapping(source.as_ptr(), length::<T>(index));
        }
        value.assume_init()
    }
}
