//! What kernels print, which comes through the ring that [`falx_image::vulkan::output`] describes.

use crate::{context::Context, lock, memory::Allocation};
use falx_hal::{MemoryKind, Result, printf};
use falx_image::vulkan::output::{CONSUMED, START, WORDS};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

pub struct Output {
    pub ring: Allocation,
    reader: Mutex<()>,
}

impl Output {
    pub fn new(context: &'static Context) -> Result<Self> {
        let ring = Allocation::new(context, MemoryKind::Host, 4 * (START + WORDS), 4)?;
        // SAFETY: the memory is new, and of this size.
        unsafe { ring.as_ptr().write_bytes(0, 4 * (START + WORDS)) };
        Ok(Self { ring, reader: Mutex::default() })
    }

    /// Prints the calls that are whole, up to one round of the ring. Returns whether there were any.
    pub fn poll(&self) -> bool {
        // SAFETY: `new` has initialised the words, and kernels touch only those that they have reserved.
        let words = unsafe {
            std::slice::from_raw_parts(self.ring.as_ptr().cast::<AtomicU32>(), START + WORDS)
        };
        let (_reader, first) =
            (lock(&self.reader), words[CONSUMED].load(Ordering::Relaxed) as usize);
        let (word, mut next) = (|number: usize| &words[START + number % WORDS], first);
        while let Some(bytes) =
            word(next).load(Ordering::Acquire).checked_sub(1).filter(|_| next - first < WORDS)
        {
            let end = next + 1 + (bytes as usize).div_ceil(4).min(WORDS);
            let call: Vec<_> = (next..end)
                .flat_map(|at| word(at).swap(0, Ordering::Relaxed).to_le_bytes())
                .collect();
            next = end;
            words[CONSUMED].store(next as u32, Ordering::Release);
            printf::write(&printf::format_call(&call[4..call.len().min(4 + bytes as usize)]));
        }
        next != first
    }
}
