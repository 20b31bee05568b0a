//! The ABI of *stepwise* kernels, which run on the CPU one work-item at a time.
//!
//! A kernel is lowered so when it is to be checked, or was compiled with `-g -O0`. Its entry is a
//! [`crate::abi::CpuEntry`] named [`ENTRY`]. With `begin < end` it runs the one work-item that the
//! [`Item`] at `frame` describes. Otherwise it writes its [`Description`] to `frame`.
//!
//! Images may hold unchecked ones, so what those use only ever grows.

use std::ffi::c_char;

/// The [`crate::Binary::entry`] that marks a kernel as stepwise.
pub const ENTRY: &str = "falx_work_item";

/// Which work-item to run. The kernel reads this before it makes any call.
#[repr(C)]
pub struct Item {
    /// By axis. A kernel without work-groups has its global id here.
    pub group_id: [u64; 3],
    /// By axis.
    pub local_id: [u64; 3],
    /// The linear id in the work-group.
    pub index: u32,
    /// What the kernel may call.
    pub callbacks: Callbacks,
    /// Only for a checked kernel.
    pub shortcuts: *mut Shortcuts,
}

/// The size of [`Shortcuts::memo`].
pub const MEMO_ENTRIES: usize = 2048;

/// What lets a checked kernel do without most calls of [`Callbacks::sized`]. No image holds such a
/// kernel, so this may change.
///
/// One without work-groups runs `end - begin` work-items along axis 0 in each call.
#[repr(C)]
pub struct Shortcuts {
    /// The running work-item's cell for site zero.
    pub stamp: u64,
    /// What the kernel adds to that from one work-item to the next.
    pub stamp_step: u64,
    /// One for each site.
    pub by_site: *const Shortcut,
    /// Changing it empties the memo.
    pub salt: u64,
    /// Reads of local memory that need no second look.
    pub memo: [u64; MEMO_ENTRIES],
}

impl Shortcuts {
    /// Notes that a read of `1 << class` bytes may be repeated.
    #[inline]
    pub fn remember(&mut self, origin: usize, address: usize, class: usize) {
        let parts = [(origin as u64) << 24, (class as u64) << 60, address as u64];
        self.memo[(address >> 2) % MEMO_ENTRIES] =
            parts.into_iter().fold(self.salt, u64::wrapping_add);
    }

    /// Forgets every such read.
    #[inline]
    pub fn forget(&mut self) {
        self.salt = self.salt.wrapping_add(0x9e37_79b9_7f4a_7c15);
    }
}

/// Addresses that are within a site's bounds, in memory that has only been read, or only written, and
/// only in the site's own size. The first access to each just fills its cell.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    /// The origin that it holds for.
    pub origin: usize,
    /// The first address.
    pub start: usize,
    /// How many there are.
    pub count: usize,
    /// The address of the cell for `start`, or zero if accesses need no record.
    pub cells: usize,
    /// With cells: the address of a word that changes when the shortcut no longer holds.
    pub guard: usize,
    /// That word's value.
    pub expected: usize,
}

/// The addresses of System V functions, whose first argument is the [`Item`]. Only checked kernels
/// call any but `meet`.
///
/// A *site* is an index into [`Description::sites`]. An *origin* tells what an address was computed
/// from: the address of the closure's field that held the pointer, or else the pointer itself, or
/// [`ANY_LOCAL`], or null if the compiler cannot say.
#[repr(C)]
pub struct Callbacks {
    /// `u64 (item, u32 site, Exchange, u64 value, u64 operand, u64 (*combine)(u64, u64))`: waits
    /// for the others of the group, and gives the result of the exchange.
    pub meet: *const (),
    /// `void (item, u32 site, origin, address)`: announces a plain read, or write, of 1, 2, 4 or 8
    /// bytes.
    pub sized: [[*const (); 4]; 2],
    /// `void (item, u32 site, origin, address, u64 size)`: announces any other access.
    pub access: *const (),
    /// `void (item, u32 acquires, u32 releases)`: announces a fence, or the order of an atomic.
    pub order: *const (),
}

/// The origin of an address that is in local memory, in an accessor that is not known.
pub const ANY_LOCAL: usize = 1;

/// What the work-items that meet get from each other.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    /// Nothing: it is a barrier.
    Nothing,
    /// The value of the work-item whose index is the operand.
    Pick,
    /// All values combined. The operand is the identity, as for the scans.
    Reduce,
    /// The values before the work-item's own.
    ExclusiveScan,
    /// The values up to and with its own.
    InclusiveScan,
}

/// What the runtime must know of a stepwise kernel.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Description {
    /// At most how much stack a work-item uses, apart from the functions that it calls.
    pub stack_bytes: u64,
    /// Its sites, which are as long-lived as its code.
    pub sites: *const Site,
    /// How many there are.
    pub site_count: u32,
    /// How many of them are barriers or collectives.
    pub meeting_count: u32,
}

/// An instruction that calls back.
#[repr(C)]
pub struct Site {
    /// `file:line`, or an empty string without debug information.
    pub place: *const c_char,
    /// What it does.
    pub kind: SiteKind,
}

/// What a [`Site`] does.
#[allow(missing_docs, reason = "the variants are named for what they are")]
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
    SubGroupMeeting,
    WorkGroupMeeting,
}

impl SiteKind {
    /// Whether it takes a value from memory.
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::AtomicRead | Self::AtomicUpdate)
    }

    /// Whether it changes memory.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite | Self::AtomicUpdate)
    }

    /// Whether it is an atomic access.
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite | Self::AtomicUpdate)
    }

    /// Whether two accesses to the same bytes need an order between them.
    pub fn conflicts_with(self, other: Self) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }
}
