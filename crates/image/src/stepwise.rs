//! The ABI of *stepwise* kernels, which run on the CPU one work-item at a time.
//!
//! A kernel is lowered so when it is to be checked, or was compiled with `-g -O0`. Its entry is a
//! [`crate::abi::CpuEntry`] named [`ENTRY`]. With `begin == end` it writes its [`Description`] to
//! `frame`. Otherwise `frame` is an [`Item`], and
//!
//! - an unchecked kernel runs the one work-item that this describes;
//! - a checked one with work-groups runs those in the [`ItemState`]s from `begin` to `end`, each until it
//!   ends or has to wait;
//! - a checked one without runs the work-items that are `begin` to `end` further along axis 0.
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
    /// Only for a checked kernel: one for each work-item of the group, instead of `local_id` and
    /// `index`.
    pub item_states: *mut ItemState,
    /// Only for a checked kernel: [`Description::frame_bytes`] for each state.
    pub frames: *mut u8,
}

/// How far a work-item has come, and what it brings to the others of its group.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ItemState {
    /// The site at which it waits, or [`ItemState::START`] or [`ItemState::END`].
    pub at: u32,
    /// This and the next three are the arguments of [`Callbacks::barrier`].
    pub exchange: Exchange,
    /// The runtime replaces it by the result.
    pub value: u64,
    /// An index or an identity.
    pub operand: u64,
    /// The address of a function.
    pub combine: usize,
    /// By axis.
    pub local_id: [u32; 3],
}

impl ItemState {
    /// It has not begun.
    pub const START: u32 = u32::MAX;
    /// It has left the kernel.
    pub const END: u32 = u32::MAX - 1;
}

/// The size of [`Shortcuts::memo`].
pub const MEMO_ENTRIES: usize = 2048;

/// The shadow's cells for this many aligned bytes are next to each other.
pub const PAGE_BYTES: usize = 1 << 12;

/// What lets a checked kernel do without most callbacks. No image holds such a kernel, so this may
/// change.
#[repr(C)]
pub struct Shortcuts {
    /// The running work-item's cell for site zero.
    pub stamp: u64,
    /// What the kernel adds to that from one work-item to the next.
    pub stamp_step: u64,
    /// The bits of a cell that tell the site.
    pub site_mask: u64,
    /// The lowest cell of the running group.
    pub group_floor: u64,
    /// How far above that the cells from before the group's last barrier reach.
    pub before_barrier: u64,
    /// The same for the last barrier of any of its sub-groups.
    pub epoch: u64,
    /// One for each site.
    pub by_site: *const Shortcut,
    /// Changing it empties the memo. It stays the same while the kernel runs.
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

    /// Forgets the reads that may overlap some bytes.
    #[inline]
    pub fn forget(&mut self, address: usize, size: usize) {
        for word in address / 8 * 2..(address + size).div_ceil(4) {
            self.memo[word % MEMO_ENTRIES] = 0;
        }
    }

    /// Forgets every read.
    #[inline]
    pub fn forget_all(&mut self) {
        self.salt = self.salt.wrapping_add(0x9e37_79b9_7f4a_7c15);
    }
}

/// Elements of a site's own size that are within its bounds, and the way to their cells.
///
/// A *directory* has a word for each page. The word is zero unless the page's cells for this site are
/// all that an access must look at. Both are biased, as if they began at address zero.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Shortcut {
    /// The first origin that it holds for.
    pub first_origin: usize,
    /// How many there are.
    pub origins: usize,
    /// The address of the first element.
    pub start: usize,
    /// How many there are, if they are in global memory.
    pub global_count: usize,
    /// How many there are, if they are in local memory.
    pub local_count: usize,
    /// The directory of the cells that the site fills, or zero if its accesses need no record.
    pub directory: usize,
    /// For local memory, the directory of the cells of reads.
    pub reads: usize,
}

/// The addresses of System V functions, whose first argument is the [`Item`]. Unchecked kernels
/// call only `barrier`, and checked ones only the others.
///
/// A *site* is an index into [`Description::sites`]. An *origin* tells what an address was computed
/// from: the address of the closure's field that held the pointer, or else the pointer itself, or
/// [`ANY_LOCAL`], or null if the compiler cannot say.
#[repr(C)]
pub struct Callbacks {
    /// `u64 (item, u32 site, Exchange, u64 value, u64 operand, u64 (*combine)(u64, u64))`: waits
    /// for the others of the group, and gives the result of the exchange.
    pub barrier: *const (),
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

/// What the work-items at a barrier get from each other.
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
    /// A bit for each member whose value is not zero. In place of a function it has the mask of the
    /// *members* of the sub-group that take part, or zero for all that the same control flow brings there.
    Ballot,
    /// As `Pick`, with members as for `Ballot`.
    MaskedPick,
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
    pub barrier_count: u32,
    /// How much a checked work-item keeps while it waits. Frames are aligned to the lowest bit of this.
    pub frame_bytes: u64,
    /// Whether a checked kernel ever calls [`Callbacks::order`].
    pub orders: bool,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    AtomicUpdate,
    SubGroupBarrier,
    WorkGroupBarrier,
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
