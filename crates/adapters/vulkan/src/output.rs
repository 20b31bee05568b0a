//! What kernels print, which comes through the ring that [`falx_image::vulkan::output`] describes.

use crate::memory::Allocation;
use crate::queue::Recorder;
use crate::{context::Context, lock, transfer};
use falx_hal::{MemoryKind, Result, printf};
use falx_image::vulkan::output::{CONSUMED, DROPPED, FREED, RESERVED, START, WORDS, WRITTEN};
use std::collections::VecDeque;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

pub struct Output {
    context: &'static Context,
    pub ring: Allocation,
    /// The launches whose output has not been read, oldest first. Each has the value of its batch, and
    /// memory that gets the counts of written words and of dropped calls at its end.
    launches: Mutex<VecDeque<(u64, Arc<Allocation>)>>,
    /// How many calls the user knows to have been dropped.
    reader: Mutex<u32>,
}

/// # Safety
/// The memory is the host's, and has that many words.
unsafe fn words_of(memory: &Allocation, count: usize) -> &[AtomicU32] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), count) }
}

impl Output {
    pub fn new(context: &'static Context) -> Result<Self> {
        let ring = Allocation::new(context, MemoryKind::Host, 4 * (START + WORDS), 4)?;
        // SAFETY: the memory is new, and larger than this.
        unsafe { ring.as_ptr().write_bytes(0, 4 * START) };
        Ok(Self { context, ring, launches: Mutex::default(), reader: Mutex::default() })
    }

    /// Makes what room it can for a launch, and gives memory for the counts at its end.
    pub fn prepare_launch(&self) -> Result<Arc<Allocation>> {
        self.poll();
        Allocation::new(self.context, MemoryKind::Host, 8, 4).map(Arc::new)
    }

    pub fn begin_launch(&self, recorder: &mut Recorder) {
        let moves = [(FREED, CONSUMED), (RESERVED, WRITTEN)];
        transfer::copy_words(self.context, recorder, &self.ring, &self.ring, moves);
    }

    pub fn end_launch(&self, recorder: &mut Recorder, counts: Arc<Allocation>) {
        let moves = [(0, WRITTEN), (1, DROPPED)];
        transfer::copy_words(self.context, recorder, &counts, &self.ring, moves);
        lock(&self.launches).push_back((recorder.value(), counts));
    }

    /// Prints the calls of the launches that have ended. Returns whether there were any such launches.
    pub fn poll(&self) -> bool {
        let (mut dropped, mut has_any) = (lock(&self.reader), false);
        let oldest = || lock(&self.launches).front().cloned();
        let has_ended = |value| self.context.queue.has_reached(value).unwrap_or(false);
        while let Some((_, counts)) = oldest().filter(|launch| has_ended(launch.0)) {
            lock(&self.launches).pop_front();
            // SAFETY: `prepare_launch` has made it.
            let counts = unsafe { words_of(&counts, 2) };
            let [written, all_dropped] = [0, 1].map(|at| counts[at].load(Ordering::Relaxed));
            self.print_up_to(written);
            let new = all_dropped.wrapping_sub(std::mem::replace(&mut dropped, all_dropped));
            if new != 0 {
                let mib = (4 * WORDS) >> 20;
                _ = writeln!(
                    std::io::stderr(),
                    "falx: a kernel has dropped {new} calls of printf, because Vulkan holds only \
                     {mib} MiB of them until it ends; print less in one launch"
                );
            }
            has_any = true;
        }
        has_any
    }

    fn print_up_to(&self, end: u32) {
        // SAFETY: `new` has made it. Later launches write only beyond `end`.
        let words = unsafe { words_of(&self.ring, START + WORDS) };
        let first = words[CONSUMED].load(Ordering::Relaxed);
        let numbers = (first as usize..).take((end.wrapping_sub(first) as usize).min(WORDS));
        let mut rest = numbers.map(|number| words[START + number % WORDS].load(Ordering::Relaxed));
        while let Some(bytes) = rest.next() {
            let call = rest.by_ref().take(bytes.div_ceil(4) as usize).flat_map(u32::to_le_bytes);
            printf::write(&printf::format_call(&call.take(bytes as usize).collect::<Vec<_>>()));
        }
        words[CONSUMED].store(end, Ordering::Release);
    }
}
