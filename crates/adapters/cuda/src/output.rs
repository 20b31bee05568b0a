//! What kernels print. The driver's own buffer overwrites its oldest lines when it is full, so
//! kernels get another `vprintf`, which waits for room in a ring that the host keeps emptying.
//!
//! A call takes a *ticket* for each slot that it fills. Its bytes are the format and then the
//! arguments. A string is a zero, its characters and a zero; a number is its size and its bytes.

use crate::{context::Context, memory::Allocation, stream::CudaStream};
use falx_hal::{Memory, MemoryKind, Result, printf};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_long};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The variable that tells a module where the ring is.
pub const VARIABLE: &CStr = c"falx_output";

const SLOTS: usize = 1 << 14;

/// How long a flush waits for a slot that another kernel is filling, which may have faulted.
const PATIENCE: Duration = Duration::from_secs(1);

/// In pinned memory, as `output.ptx` expects it.
#[repr(C)]
struct Ring {
    /// The first ticket that the host has not read.
    consumed: AtomicU64,
    _gap: [u64; 7],
    /// Set whenever a slot is published.
    has_news: AtomicU64,
    _rest: [u64; 7],
    slots: [Slot; SLOTS],
}

#[repr(C)]
struct Slot {
    /// One more than its ticket, once it is published.
    stamp: AtomicU64,
    part: std::cell::UnsafeCell<Part>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Part {
    /// The first ticket of its call.
    call: u64,
    length: u32,
    is_last: u32,
    bytes: [u8; 104],
}

/// Gives PTX that calls `vprintf` our own. Other PTX gives `None`.
pub fn link(ptx: &[u8]) -> Option<Vec<u8>> {
    let text = String::from_utf8_lossy(ptx);
    let declaration = text.find(") vprintf")?;
    let external = text[..declaration].rfind(".extern ")?;
    let rest = text[external + ".extern ".len()..].replacen(") vprintf", ") falx_printf", 1);
    let letters = |letters: &str| {
        format!("{:#x}", letters.bytes().map(|letter| 1u64 << (letter - b'A')).sum::<u64>())
    };
    let library = include_str!("output.ptx")
        .replace("@SLOTS@", &SLOTS.to_string())
        .replace("@LONG_BYTES@", &size_of::<c_long>().to_string())
        .replace("@LENGTHS@", &letters("hljzt"))
        .replace("@WIDE_LENGTHS@", &letters("jzt"))
        .replace("@CONVERSIONS@", &letters("aAcdeEfFgGiopsuxX"))
        .replace("@WIDE_CONVERSIONS@", &letters("aAeEfFgGps"));
    // A call names the function between blanks and a comma.
    let calls = rest.replace(" vprintf,", " falx_printf,").replace("\tvprintf,", "\tfalx_printf,");
    Some([&text[..external], &calls, &library].concat().into_bytes())
}

/// The ring of one GPU.
pub struct Output {
    context: Arc<Context>,
    ring: Allocation,
    tickets: Allocation,
    stream: CudaStream,
    /// The calls of which only some slots have come.
    unfinished: Mutex<BTreeMap<u64, Vec<u8>>>,
}

// SAFETY: the stream is only given to the driver, which any thread may do.
unsafe impl Sync for Output {}

impl Output {
    pub fn new(context: Arc<Context>, stream: CudaStream) -> Result<Self> {
        let ring = Allocation::new(context.clone(), MemoryKind::Host, size_of::<Ring>(), 128)?;
        let tickets = Allocation::new(context.clone(), MemoryKind::Device, 8, 8)?;
        let output = Self { context, ring, tickets, stream, unfinished: Mutex::default() };
        let [ring, tickets] = output.addresses();
        // SAFETY: both are new allocations of these sizes.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<Ring>(ring).write_bytes(0, 1);
            output.store(tickets, &[0])?;
        }
        Ok(output)
    }

    fn addresses(&self) -> [usize; 2] {
        [&self.ring, &self.tickets]
            .map(|memory| memory.address().expect("CUDA's memory has an address"))
    }

    unsafe fn store(&self, target: usize, words: &[usize]) -> Result<()> {
        // SAFETY: the caller vouches for the target, and the copy ends here.
        self.context.call(|api| unsafe {
            api.cuMemcpyAsync(
                target,
                words.as_ptr().expose_provenance(),
                size_of_val(words),
                self.stream.handle,
            )?;
            api.cuStreamSynchronize(self.stream.handle)
        })
    }

    /// Has a module print here.
    ///
    /// # Safety
    /// `variable` is the address of its [`VARIABLE`].
    pub unsafe fn connect(&self, variable: usize) -> Result<()> {
        // SAFETY: the variable has room for both.
        unsafe { self.store(variable, &self.addresses()) }
    }

    fn ring(&self) -> &Ring {
        // SAFETY: `new` has initialised it, and all that kernels write is atomic or in a cell.
        unsafe { &*std::ptr::with_exposed_provenance(self.addresses()[0]) }
    }

    /// Prints the slots that are ready, up to one round of the ring. Returns whether there were any.
    pub fn poll(&self) -> bool {
        let (ring, mut unfinished) =
            (self.ring(), self.unfinished.lock().unwrap_or_else(PoisonError::into_inner));
        let first = ring.consumed.load(Ordering::Relaxed);
        for ticket in first..first + SLOTS as u64 {
            let slot = &ring.slots[ticket as usize % SLOTS];
            if slot.stamp.load(Ordering::Acquire) != ticket + 1 {
                return ticket != first;
            }
            // SAFETY: no kernel writes a published slot until it counts as consumed.
            let part = unsafe { slot.part.get().read() };
            ring.consumed.store(ticket + 1, Ordering::Release);
            let mut call = unfinished.remove(&part.call).unwrap_or_default();
            call.extend(part.bytes.iter().take(part.length as usize));
            if part.is_last == 0 {
                unfinished.insert(part.call, call);
            } else {
                printf::write(&printf::format_call(&call));
            }
        }
        true
    }

    /// Prints all the slots that have been published, even those behind one that has not.
    pub fn flush(&self) {
        // The lock keeps a second flush from returning before the first has printed its lines too.
        static TURN: Mutex<()> = Mutex::new(());
        let (ring, _turn) = (self.ring(), TURN.lock());
        if ring.has_news.swap(0, Ordering::Acquire) == 0 {
            return;
        }
        let end = ring.slots.iter().map(|slot| slot.stamp.load(Ordering::Relaxed)).max();
        let mut progress = Instant::now();
        loop {
            if self.poll() {
                progress = Instant::now();
            }
            if Some(ring.consumed.load(Ordering::Relaxed)) >= end || progress.elapsed() > PATIENCE {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ptx_that_prints_is_linked_and_then_needs_nothing_of_the_drivers() {
        assert_eq!(link(b".visible .entry my_vprintf("), None);
        let ptx =
            ".extern .func (.param .b32 r) vprintf\n(...);\ncall.uni (retval0), vprintf, (a, b);";
        let linked = String::from_utf8(link(ptx.as_bytes()).unwrap()).unwrap();
        assert!(linked.starts_with(&ptx.replace(".extern ", "").replace("vprintf", "falx_printf")));
    }
}
