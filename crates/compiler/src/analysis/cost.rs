//! The cost model: every number that was chosen by measurement, with its unit and its reason.
//!
//! None of them changes a result. They were fitted on the programs of `bench/`.

use crate::ir::{Opcode::*, Value};

/// What a call of a maths function or of a collective counts for, in instructions.
pub const CALL_INSTRUCTIONS: usize = 30;

/// How many work-items count as neighbours, before a width is chosen.
pub const NEIGHBOURS: u32 = 16;
/// The longest step between neighbours' addresses with which they still share cache lines.
pub const MAX_RUN_BYTES: i64 = 32;

/// An instruction's share of a processor's throughput, in simple scalar instructions.
pub fn throughput(instruction: Value) -> f64 {
    let is_library_call = instruction.callee_name().is_some_and(|name| !name.starts_with("llvm."));
    match instruction.opcode() {
        Some(LLVMPHI | LLVMGetElementPtr | LLVMZExt | LLVMTrunc) => 0.0,
        Some(LLVMFDiv) => 8.0,
        _ if instruction.is_division() => 8.0,
        _ if is_library_call && !instruction.arguments().is_empty() => 20.0,
        _ => 1.0,
    }
}

/// The cycles until a floating-point instruction has its result. Others hide behind these.
pub fn latency(instruction: Value) -> u32 {
    match instruction.opcode() {
        _ if !instruction.ty().scalar().is_float() => 0,
        Some(LLVMFAdd | LLVMFSub | LLVMFMul) => 4,
        Some(LLVMFDiv) => 16,
        Some(LLVMCall) => match instruction.callee_name().unwrap_or_default().strip_prefix("llvm.")
        {
            Some(name) if name.starts_with("sqrt") => 16,
            Some(name) if name.starts_with("masked") => 0,
            Some(name)
                if name.starts_with('f') || name.starts_with('m') || name.starts_with("copy") =>
            {
                4
            }
            _ => cpu::LONG_CHAIN_CYCLES,
        },
        _ => 0,
    }
}

/// For processors that run work-items in SIMD lanes.
pub mod cpu {
    // Whether to widen, and how far.

    /// How many rounds a loop is taken to make.
    pub const LOOP_ROUNDS: f64 = 8.0;
    /// How many times as many rounds a divergent loop makes as its average lane needs.
    pub const DIVERGENT_LOOP_FACTOR: f64 = 2.0;
    /// What it takes to move one lane's data out of or into vectors, in scalar instructions.
    pub const LANE_MOVE_INSTRUCTIONS: f64 = 2.0;
    /// What it takes to test and permute a register of elements that are near each other.
    pub const NEAR_INSTRUCTIONS: f64 = 20.0;
    /// Several registers of each value hide latency, and share the scalar instructions. With more vector
    /// instructions than these, that no longer makes up for spills and for the time to compile.
    pub const MAX_FOUR_REGISTER_INSTRUCTIONS: f64 = 150.0;
    pub const MAX_TWO_REGISTER_INSTRUCTIONS: f64 = 2500.0;
    /// The share of a work-group's lanes that may be idle for the sake of longer vectors.
    pub const MAX_IDLE_LANES_PERCENT: u32 = 15;
    /// A shorter chain of arithmetic overlaps with the next work-items' by itself, in the
    /// processor's window.
    pub const LONG_CHAIN_CYCLES: u32 = 48;
    /// A kernel whose longest chain takes this long for each of its instructions leaves most of the
    /// processor idle.
    pub const CHAIN_CYCLES_PER_INSTRUCTION: usize = 2;
    /// The most values that a loop may carry for two vectors of each to fit 32 registers.
    pub const MAX_CARRIED_VALUES: usize = 10;

    /// The most instructions that run sooner for no lanes than a test of their mask can skip them.
    pub const MAX_UNTESTED_INSTRUCTIONS: usize = 6;

    /// A longer kernel overflows the instruction caches, so a second vector or an optimistic form
    /// would only take time to compile.
    pub const LONG_KERNEL_INSTRUCTIONS: usize = 8000;

    // Memory.

    /// The widest stride at which one wide access and a shuffle beat a gather.
    pub const MAX_STRIDE_ELEMENTS: i64 = 4;
    /// Whether one access for all lanes beats one for each, if a lane needs `used` words of every
    /// `period`. Shuffles are cheap only for powers of two.
    pub fn suits_one_access(period: i64, used: i64) -> bool {
        let longest = if period.count_ones() == 1 { 16 } else { 6 };
        period <= MAX_STRIDE_ELEMENTS || period <= longest && 2 * used >= period
    }
    /// The most that is read for nothing between two fields, to have them in one load.
    pub const MAX_FIELD_GAP_BYTES: i64 = 8;
    /// The most of its row that a lane takes at once. More would not stay in registers.
    pub const MAX_ROW_BYTES: u64 = 32;
    /// The longest that a loop becomes by unrolling it for that.
    pub const MAX_ROW_WALK_INSTRUCTIONS: u64 = 400;
    /// With more gathers, a test before each would take too long to compile.
    pub const MAX_NEAR_ACCESSES: usize = 64;
    /// The most loads and stores that are quicker than a call of `memcpy` for each lane.
    pub const MAX_COPY_PIECES: u64 = 32;
    /// The most that are worth it to keep a private array interleaved.
    pub const MAX_ARRAY_COPY_PIECES: u64 = 128;
    /// How far ahead a stream is prefetched: half a page, since hardware prefetchers stop at each
    /// page.
    pub const STREAM_AHEAD_BYTES: u64 = 2048;
    /// More streams than these would compete for the processor's line fill buffers.
    pub const MAX_PREFETCHED_STREAMS: usize = 8;
    /// The same for stores that bypass the caches, each of which holds a buffer until its line is
    /// full.
    pub const MAX_BYPASSING_STREAMS: usize = 4;
    /// How far ahead the indices of a scalar loop of gathers are read. That is 64 `int`s, whose
    /// rounds take about as long as a miss.
    pub const INDEX_AHEAD_BYTES: u64 = 256;
    /// How many work-items run first to find out how far that may go. One is enough unless its loop
    /// is empty.
    pub const SCOUT_ITEMS: u64 = 4;
    /// How many plain accesses a gather or a scatter takes as long as.
    pub const GATHER_ACCESSES: f64 = 8.0;
    /// Another axis gets the lanes if its accesses cost less than this share of the last axis's, and is
    /// worth measuring up to the end of the range.
    pub const AXIS_RATIOS: std::ops::Range<f64> = 0.6..1.5;
    /// The width of a tile of work-items, and the most rows that it joins. Its lines of memory stay in
    /// the second cache.
    pub const TILE_ITEMS: [u32; 2] = [64, 32];
    /// How many rows of work-groups share a column of memory before the thread moves across.
    pub const BAND_ROWS: u32 = 4;

    // Between barriers.

    /// The most that are worth running again after a barrier, to save a store and a load.
    pub const MAX_REMATERIALISED_INSTRUCTIONS: usize = 24;
    /// With more regions, LLVM's time for a loop nest around each grows with their square. They
    /// then share one.
    pub const MAX_SEPARATE_REGIONS: u32 = 96;
    /// Enough chains to fill two pipelines of four stages, or half of that in AVX-512's longer
    /// vectors.
    pub const JAMMED_SUB_GROUPS: u32 = 4;
    /// Four copies of a longer region would crowd the instruction cache.
    pub const MAX_JAMMED_INSTRUCTIONS: usize = 300;
    /// The most rounds of the loop around a jammed region that are unrolled too.
    pub const MAX_UNROLLED_JAMS: u32 = 4;
}

/// For GPUs, whose threads run in warps.
pub mod gpu {
    // Coarsening.

    /// How many work-items a thread runs. Four `float`s make the widest load.
    pub const COARSE_ITEMS: u32 = 4;
    /// The most that a thread's work-items may have between them. Longer ones gain little, and
    /// crowd the registers and the instruction cache.
    pub const MAX_COARSE_INSTRUCTIONS: usize = 1600;
    /// The most values that they may carry round loops between them, each in a register or two.
    pub const MAX_COARSE_CARRIED_VALUES: usize = 48;
    /// The share of accesses that may remain when work-items lie side by side. Those that stay
    /// narrow are less dense than they were, so most must merge.
    pub const MAX_REMAINING_ACCESSES_PERCENT: usize = 40;

    /// What a division by a variable counts for. That of `float`s also branches for its hard cases,
    /// which keeps the work-items of a thread from overlapping.
    pub const DIVISION_INSTRUCTIONS: usize = 12;
    /// The most for a form that has to prove itself by measurement.
    pub const MAX_TRIED_COARSE_INSTRUCTIONS: usize = 4000;

    // Loops.

    /// The instructions that a loop is unrolled to: as a rule, and in a launch that is sparse.
    pub const UNROLLED_INSTRUCTIONS: [u32; 2] = [256, 1024];
    /// More rounds at once would only lengthen the loop that takes the rest.
    pub const MAX_UNROLLED_ROUNDS: u32 = 32;
    /// That loop is unrolled this many times less.
    pub const REMAINDER_FACTOR: u32 = 4;
    /// The most that a thread loads ahead of its stores, which is a quarter of its registers.
    pub const MAX_EARLY_BYTES: u64 = 256;
    /// Fewer waits for memory than these are not worth the tests of addresses.
    pub const MIN_WAITS_FOR_EARLY_LOADS: usize = 3;
    /// Each load is tested against each array that is written.
    pub const MAX_ARRAYS_FOR_EARLY_LOADS: usize = 3;
    /// A larger private array would crowd all else out of a thread's 255 registers.
    pub const MAX_REGISTER_ARRAY_BYTES: u64 = 512;
    /// A shorter kernel without loops needs few registers, whatever it is allowed.
    pub const MIN_CROWDED_INSTRUCTIONS: usize = 150;

    // Blocks.

    /// A smaller launch cannot fill a large GPU, so registers are better spent on starting loads
    /// early.
    pub const SPARSE_LAUNCH_ITEMS: u64 = 1 << 17;
    /// The width of a block that walks across rows. Eight `float`s fill a sector of a cache line,
    /// and leave a warp four rows to span.
    pub const NARROW_BLOCK_THREADS: u32 = 8;
    /// An index with a smaller factor than this picks a channel or a field, and not a row.
    pub const MIN_ROW_ELEMENTS: i64 = 16;
    /// How many tiles of a reduction a warp takes side by side, so that its loads in flight share
    /// pages.
    pub const ADJACENT_TILES: u64 = 4;
    /// Up to this many warps' values are combined one by one sooner than by five shuffles.
    pub const FEW_WARPS: u32 = 8;
}
