//! The entry points of a kernel's PTX, and the grid and block to launch them with.
//!
//! [`Binary::entry`] runs one work-item in each thread. Beside it there may be a *coarse* entry,
//! with the same parameters, that runs several, or one for the [`Team`] of a hierarchical kernel. Every
//! adapter that launches PTX chooses here.

use crate::abi::{Launch, MAX_NVPTX_GROUP_ITEMS};
use crate::{Binary, Kernel, KernelKind};

/// The number of threads in a warp.
pub const WARP: u32 = 32;
/// The other size that a kernel may require of its sub-groups.
pub const HALF_WARP: u32 = WARP / 2;
/// The most blocks in a grid, by axis. A range gets as many as it needs, up to these.
pub const MAX_GRID: [u64; 3] = [i32::MAX as u64, u16::MAX as u64, u16::MAX as u64];
/// The most threads in a block of a range kernel.
pub const RANGE_THREADS: u32 = 256;
/// The most threads in a block along axis 2.
pub const MAX_BLOCK_Z: u64 = 64;

/// What the names of entry points have after that of the plain one.
pub const SUFFIXES: [&str; 3] = ["", COARSE, TEAM];
const COARSE: &str = "_coarse";
const TEAM: &str = "_team";

/// The threads that keep a multiprocessor busy if each runs several work-items.
const BUSY_THREADS: u64 = 1024;
/// How many threads' worth of blocks a multiprocessor gets when blocks loop over work-groups.
const LOOPING_THREADS: u64 = 64 * BUSY_THREADS;
/// How many work-groups a block gets at least if it gathers their atomic updates, and the GPU stays busy.
const DEFERRED_GROUPS: u64 = 4;

/// What the lowering tells the adapter, in a comment on the first line of the PTX. Images store
/// that line, so its words keep their meanings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// How the coarse entry works, if there is one.
    pub coarse: Option<Coarsening>,
    /// The most threads that a range kernel's block should have along axis 0.
    pub block_width: Option<u32>,
    /// How a hierarchical kernel spreads its one work-item over threads.
    pub team: Option<Team>,
    /// Whether a kernel with work-groups is to be launched as one over a range.
    pub ignores_groups: bool,
    /// Whether a block of the coarse entry makes the atomic updates of all its work-groups as one.
    pub defers_updates: bool,
    /// Whether it waits for the kernel before it in its stream, and so may start before that has ended.
    pub overlaps: bool,
}

/// The threads that run the work-group of a hierarchical kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// Their block.
    pub block: [u32; 3],
    /// The shared memory that the group's variables take, besides the launch's local memory.
    pub shared_bytes: u32,
}

impl Team {
    /// A team that needs shared memory has an entry of its own. The plain one, in which one thread runs
    /// the group, is for launches that have none to spare.
    pub fn entry_name(self, plain: &str) -> String {
        if self.shared_bytes == 0 { plain.to_owned() } else { format!("{plain}{TEAM}") }
    }
}

impl Hints {
    const MARK: &str = "// falx:";

    /// The line to put before the PTX.
    pub fn header(self) -> String {
        let coarse = self.coarse.map(|Coarsening { items, axis, loops_over_groups: loops }| {
            format!(" items={items} axis={axis} loops={}", u8::from(loops))
        });
        let width = self.block_width.map(|width| format!(" width={width}"));
        let team = self.team.map(|Team { block: [x, y, z], shared_bytes }| {
            format!(" team_x={x} team_y={y} team_z={z} team_bytes={shared_bytes}")
        });
        let range = self.ignores_groups.then(|| " range=1".to_owned());
        let defers = self.defers_updates.then(|| " defers=1".to_owned());
        let overlaps = self.overlaps.then(|| " overlaps=1".to_owned());
        let words: String =
            [coarse, width, team, range, defers, overlaps].into_iter().flatten().collect();
        format!("{}{words}\n", Self::MARK)
    }

    fn of(ptx: &[u8]) -> Self {
        let line =
            ptx.split(|&byte| byte == b'\n').next().and_then(|line| str::from_utf8(line).ok());
        let words = line.and_then(|line| line.strip_prefix(Self::MARK)).unwrap_or_default();
        let get =
            |key| words.split(' ').find_map(|word| word.strip_prefix(key)?.parse::<u32>().ok());
        let coarse = match ["items=", "axis=", "loops="].map(get) {
            [Some(items @ 1..), Some(axis @ 0..3), Some(loops)] => {
                Some(Coarsening { items, axis: axis as usize, loops_over_groups: loops != 0 })
            }
            _ => None,
        };
        let team = match ["team_x=", "team_y=", "team_z="].map(get) {
            [Some(x), Some(y), Some(z)] => {
                Some(Team { block: [x, y, z], shared_bytes: get("team_bytes=").unwrap_or(0) })
            }
            _ => None,
        };
        let block_width = get("width=").filter(|&width| width != 0);
        let [ignores_groups, defers_updates, overlaps] =
            ["range=", "defers=", "overlaps="].map(|key| get(key) == Some(1));
        Self { coarse, block_width, team, ignores_groups, defers_updates, overlaps }
    }
}

/// How a coarse entry deals work-items to threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    /// The number of work-items that a thread runs.
    pub items: u32,
    /// The axis along which they lie. The grid of a range kernel, or the block of a work-group
    /// kernel, is shorter along it by that factor.
    pub axis: usize,
    /// Whether a block goes on to further work-groups if the grid is too short along axis 0.
    pub loops_over_groups: bool,
}

impl Coarsening {
    /// The name of the coarse entry beside a plain one.
    pub fn entry_name(plain: &str) -> String {
        format!("{plain}{COARSE}")
    }

    /// The block that runs a work-group of this size, if each of its warps stands for whole ones.
    pub fn block(self, group_size: [u32; 3]) -> Option<[u32; 3]> {
        let mut block = group_size;
        block[self.axis] /= self.items;
        let threads: u32 = block.iter().product();
        (group_size[self.axis].is_multiple_of(self.items) && threads.is_multiple_of(WARP))
            .then_some(block)
    }
}

/// What the driver has made of an entry point.
#[derive(Clone, Copy, Debug)]
pub struct Entry<Handle> {
    /// What the adapter launches it by.
    pub handle: Handle,
    /// The largest block that its registers allow.
    pub max_threads: u32,
    /// The registers of one thread, or zero if the driver does not tell.
    pub registers: u32,
    /// The private memory of one thread outside registers, or zero if the driver does not tell.
    pub stack_bytes: u32,
}

/// One launch of an entry point.
#[derive(Debug, PartialEq, Eq)]
pub struct Shape<Handle> {
    /// The entry point.
    pub entry: Handle,
    /// The number of blocks, by axis.
    pub grid: [u32; 3],
    /// The number of threads in a block, by axis.
    pub block: [u32; 3],
    /// The dynamic shared memory that it needs besides the launch's local memory.
    pub shared_bytes: u32,
}

impl<Handle> Shape<Handle> {
    fn new(entry: Handle, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { entry, grid, block, shared_bytes: 0 }
    }
}

/// A launch that no grid and block can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeError {
    /// It has the work-items of a group, and the most that there may be.
    #[error(
        "a work-group of {0} work-items needs more registers than the GPU has; use at most {1} for \
         this kernel"
    )]
    GroupTooLarge(u64, u32),
    /// There are more work-groups than a grid has blocks.
    #[error("a GPU runs at most {} work-groups", MAX_GRID[0])]
    TooManyGroups,
}

/// The entry points of a kernel on one GPU.
#[derive(Debug)]
pub struct Entries<Handle> {
    kind: KernelKind,
    multiprocessors: u64,
    hints: Hints,
    plain: Entry<Handle>,
    coarse: Option<(Entry<Handle>, Coarsening)>,
    team: Option<(Handle, Team)>,
}

impl<Handle: Copy> Entries<Handle> {
    /// `find` looks an entry point up by name in the loaded `binary`.
    pub fn new<E>(
        kernel: &Kernel,
        binary: &Binary,
        multiprocessors: u32,
        mut find: impl FnMut(&str) -> Result<Entry<Handle>, E>,
    ) -> Result<Self, E> {
        let plain = find(&binary.entry)?;
        let hints = Hints::of(&binary.code);
        let coarse = hints
            .coarse
            .map(|how| Ok((find(&Coarsening::entry_name(&binary.entry))?, how)))
            .transpose()?
            .filter(|(coarse, how)| coarse.stack_bytes <= plain.stack_bytes * how.items);
        let team = hints
            .team
            .map(|team| Ok((find(&team.entry_name(&binary.entry))?.handle, team)))
            .transpose()?;
        Ok(Self {
            team,
            kind: if hints.ignores_groups { KernelKind::Range } else { kernel.kind },
            multiprocessors: multiprocessors.into(),
            hints,
            plain,
            coarse,
        })
    }

    /// The entry that runs one work-item in each thread.
    pub fn plain(&self) -> &Entry<Handle> {
        &self.plain
    }

    /// As in [`Hints`].
    pub fn overlaps(&self) -> bool {
        self.hints.overlaps
    }

    /// The largest work-group that the kernel can have.
    pub fn max_group_items(&self) -> u32 {
        if self.hints.ignores_groups { MAX_NVPTX_GROUP_ITEMS } else { self.plain.max_threads }
    }

    /// Picks the entry point, the grid and the block for a launch, which leaves `spare_bytes` of the
    /// device's local memory unused.
    pub fn choose(&self, launch: &Launch, spare_bytes: u64) -> Result<Shape<Handle>, ShapeError> {
        let items = launch.global.into_iter().fold(1, u64::saturating_mul);
        let fills_gpu = |(_, how): &&(_, Coarsening)| {
            items / u64::from(how.items) >= self.multiprocessors * BUSY_THREADS
        };
        let coarse = self.coarse.as_ref().filter(fills_gpu);
        match self.kind {
            KernelKind::Single => Ok(Shape::new(self.plain.handle, [1; 3], [1; 3])),
            KernelKind::Range => Ok(coarse
                .and_then(|(entry, how)| {
                    Some(self.of_range(entry, threads_for(launch.global, *how)?))
                })
                .unwrap_or_else(|| self.of_range(&self.plain, launch.global))),
            KernelKind::NdRange => {
                let plain = self.of_groups(launch, spare_bytes)?;
                Ok(coarse
                    .and_then(|(entry, how)| self.of_coarse_groups(entry, *how, launch))
                    .unwrap_or(plain))
            }
        }
    }

    fn of_groups(&self, launch: &Launch, spare_bytes: u64) -> Result<Shape<Handle>, ShapeError> {
        let (items, most) = (launch.local.iter().product(), self.plain.max_threads);
        if items > most.into() {
            return Err(ShapeError::GroupTooLarge(items, most));
        }
        let grid = launch.nvptx_grid().ok_or(ShapeError::TooManyGroups)?;
        Ok(match self.team.filter(|(_, team)| u64::from(team.shared_bytes) <= spare_bytes) {
            Some((entry, Team { block, shared_bytes })) => {
                Shape { entry, grid, block, shared_bytes }
            }
            None => Shape::new(self.plain.handle, grid, launch.local.map(|size| size as u32)),
        })
    }

    fn of_coarse_groups(
        &self,
        entry: &Entry<Handle>,
        how: Coarsening,
        launch: &Launch,
    ) -> Option<Shape<Handle>> {
        let block = how.block(launch.local.map(|size| size as u32))?;
        let threads: u32 = block.iter().product();
        let mut grid = launch.groups;
        if how.loops_over_groups {
            // A GPU starts blocks more slowly than it runs such short ones.
            let [fewest, most] = [BUSY_THREADS, LOOPING_THREADS].map(|each| {
                (self.multiprocessors * each / u64::from(threads)).div_ceil(grid[1] * grid[2])
            });
            let turns = if self.hints.defers_updates { DEFERRED_GROUPS } else { 1 };
            grid[0] = grid[0].min(grid[0].div_ceil(turns).clamp(fewest, most));
        }
        let fits = threads <= entry.max_threads && (0..3).all(|axis| grid[axis] <= MAX_GRID[axis]);
        fits.then(|| Shape::new(entry.handle, grid.map(|size| size as u32), block))
    }

    /// The kernel strides over whatever a capped grid does not cover.
    fn of_range(&self, entry: &Entry<Handle>, sizes: [u64; 3]) -> Shape<Handle> {
        let threads = self.block_threads(entry, sizes.into_iter().fold(1, u64::saturating_mul));
        let fit = |size: u64, room: u64| size.min(room).next_power_of_two();
        let widest =
            self.hints.block_width.filter(|_| sizes[1] >= WARP.into()).map_or(threads, u64::from);
        let mut x = fit(sizes[0], threads.min(widest));
        // Every row ends in a partly idle block, so rows take narrower blocks if that saves much.
        let is_wasteful = |x: u64| sizes[0].wrapping_neg() % x > sizes[0] / 8;
        while sizes[1..] != [1, 1] && x > WARP.into() && is_wasteful(x) {
            x /= 2;
        }
        let y = fit(sizes[1], threads / x);
        let block = [x, y, fit(sizes[2], (threads / x / y).min(MAX_BLOCK_Z))];
        let grid = [0, 1, 2].map(|axis| sizes[axis].div_ceil(block[axis]).min(MAX_GRID[axis]));
        let [grid, block] = [grid, block].map(|sizes| sizes.map(|size| size as u32));
        Shape::new(entry.handle, grid, block)
    }

    /// The size of block that keeps the most of a range's `total` threads running.
    fn block_threads(&self, entry: &Entry<Handle>, total: u64) -> u64 {
        // Each quarter of a multiprocessor has 512 registers for each lane, and deals them out in
        // eights. A block of 128 threads takes one warp's worth from each, and one of 256 takes two.
        let warps = (512 / entry.registers.max(1).next_multiple_of(8)).min(16);
        let mut threads = if warps.is_multiple_of(2) { RANGE_THREADS } else { RANGE_THREADS / 2 };
        // A small launch is spread evenly over the multiprocessors.
        while threads > 2 * WARP && total / u64::from(threads) < 4 * self.multiprocessors {
            threads /= 2;
        }
        threads.min(1 << entry.max_threads.max(1).ilog2()).into()
    }
}

/// The threads that a coarse entry needs for a range, unless too many would have an incomplete set
/// of work-items or a row would not fill a warp.
fn threads_for(mut sizes: [u64; 3], how: Coarsening) -> Option<[u64; 3]> {
    let (items, warp) = (u64::from(how.items), u64::from(WARP));
    let suits = sizes[0] >= warp && sizes[how.axis] >= 4 * items;
    sizes[how.axis] = match how.axis {
        0 => sizes[0].div_ceil(items * warp) * warp,
        axis => sizes[axis].div_ceil(items),
    };
    suits.then_some(sizes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALONG_ROWS: Coarsening = Coarsening { items: 4, axis: 0, loops_over_groups: false };
    const DOWN_COLUMNS: Coarsening = Coarsening { axis: 1, ..ALONG_ROWS };

    fn entries(kind: KernelKind, registers: u32, how: Option<Coarsening>) -> Entries<&'static str> {
        let entry = |handle| Entry { handle, max_threads: 640, registers, stack_bytes: 0 };
        let coarse = how.map(|how| (entry("coarse"), how));
        Entries {
            kind,
            multiprocessors: 100,
            hints: Hints::default(),
            plain: entry("plain"),
            team: None,
            coarse,
        }
    }

    fn range(entries: &Entries<&'static str>, global: [u64; 3]) -> Shape<&'static str> {
        entries
            .choose(&Launch { global, local: [1; 3], groups: global, ..Launch::default() }, 0)
            .unwrap()
    }

    fn groups(local: [u64; 3], groups: [u64; 3]) -> Launch {
        let global = [0, 1, 2].map(|axis| local[axis] * groups[axis]);
        Launch { global, local, groups, ..Launch::default() }
    }

    #[test]
    fn hints_keep_their_meaning_and_ptx_without_any_has_none() {
        let hints = Hints {
            coarse: Some(DOWN_COLUMNS),
            block_width: Some(8),
            team: Some(Team { block: [8, 4, 2], shared_bytes: 0 }),
            ignores_groups: true,
            defers_updates: true,
            overlaps: true,
        };
        let stored = b"// falx: items=4 axis=1 loops=0 width=8 team_x=8 team_y=4 team_z=2 range=1 \
              defers=1 overlaps=1 later=1\n";
        assert_eq!(Hints::of(stored), hints);
        assert_eq!(Hints::of(hints.header().as_bytes()), hints);
        assert_eq!(Hints::of(b"// falx: items=0 axis=1 loops=0\n"), Hints::default());
        assert_eq!(Hints::of(b"//\n// Generated by LLVM"), Hints::default());
    }

    #[test]
    fn a_range_gets_blocks_that_suit_its_rows_and_its_size() {
        for (global, grid, block) in [
            ([1, 1, 1], [1, 1, 1], [1, 1, 1]),
            ([1000, 1, 1], [16, 1, 1], [64, 1, 1]),
            ([1 << 20, 1, 1], [4096, 1, 1], [256, 1, 1]),
            ([300, 3000, 1], [5, 750, 1], [64, 4, 1]),
            ([3, 1000, 1], [1, 63, 1], [4, 16, 1]),
            ([1, 1, 1000], [1, 1, 16], [1, 1, 64]),
            ([u64::MAX; 3], MAX_GRID.map(|size| size as u32), [256, 1, 1]),
        ] {
            let shape = range(&entries(KernelKind::Range, 32, None), global);
            assert_eq!(shape, Shape::new("plain", grid, block));
        }
    }

    #[test]
    fn a_block_leaves_no_registers_unused() {
        let block =
            |registers| range(&entries(KernelKind::Range, registers, None), [1 << 20, 1, 1]).block;
        assert_eq!([64, 72].map(block), [[256, 1, 1], [128, 1, 1]]);
    }

    #[test]
    fn only_a_range_that_still_fills_the_gpu_runs_coarsely() {
        let line = entries(KernelKind::Range, 32, Some(ALONG_ROWS));
        assert_eq!(range(&line, [100_000, 1, 1]).entry, "plain");
        let shape = Shape::new("coarse", [1025, 1, 1], [256, 1, 1]);
        assert_eq!(range(&line, [(1 << 20) + 1, 1, 1]), shape);
        let plane = entries(KernelKind::Range, 32, Some(DOWN_COLUMNS));
        assert_eq!(range(&plane, [1 << 20, 3, 1]).entry, "plain");
        assert_eq!(range(&plane, [1024, 1024, 1]).entry, "coarse");
    }

    #[test]
    fn a_work_group_runs_coarsely_only_as_whole_warps() {
        let kernel = entries(KernelKind::NdRange, 32, Some(DOWN_COLUMNS));
        let shape = |local| kernel.choose(&groups(local, [100, 100, 1]), 0).unwrap();
        assert_eq!(shape([16, 16, 1]), Shape::new("coarse", [100, 100, 1], [16, 4, 1]));
        assert_eq!([[8, 8, 1], [64, 6, 1]].map(|local| shape(local).entry), ["plain"; 2]);
    }

    #[test]
    fn a_team_takes_only_the_shared_memory_that_the_launch_leaves() {
        let team = Some(("team", Team { block: [64, 1, 1], shared_bytes: 2048 }));
        let kernel = Entries { team, ..entries(KernelKind::NdRange, 32, None) };
        let shape = |spare| kernel.choose(&groups([1; 3], [5, 1, 1]), spare).unwrap();
        assert_eq!(
            shape(2048),
            Shape { shared_bytes: 2048, ..Shape::new("team", [5, 1, 1], [64, 1, 1]) }
        );
        assert_eq!(shape(2047), Shape::new("plain", [5, 1, 1], [1; 3]));
    }

    #[test]
    fn blocks_that_gather_updates_take_several_groups_while_the_gpu_stays_busy() {
        let how = Coarsening { loops_over_groups: true, ..ALONG_ROWS };
        let mut kernel = entries(KernelKind::NdRange, 32, Some(how));
        kernel.hints.defers_updates = true;
        let blocks = |count| kernel.choose(&groups([256, 1, 1], [count, 1, 1]), 0).unwrap().grid[0];
        assert_eq!([2000, 40_000, 4_000_000].map(blocks), [1600, 10_000, 102_400]);
    }

    #[test]
    fn a_work_group_that_the_registers_cannot_hold_is_refused_with_the_limit() {
        let refusal =
            entries(KernelKind::NdRange, 96, None).choose(&groups([32, 32, 1], [1; 3]), 0);
        assert_eq!(refusal, Err(ShapeError::GroupTooLarge(1024, 640)));
    }
}
