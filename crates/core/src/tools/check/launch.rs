//! What the threads of one checked launch share.

use super::footprint::Footprint;
use super::report::Access;
use super::shadow::Shadow;
use crate::exec::memory::{Area, Base};
use crate::graph::buffer::{Accessor, Side};
use crate::tools::stepwise;
use crate::tools::stepwise::Code;
use falx_base::sync::{AtomicBool, AtomicU64, Ordering};
use falx_image::abi;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Beyond this many work-groups, several share a bit in the set of those that have released.
const RELEASE_BITS: u64 = 1 << 26;

/// An accessor in a kernel's closure.
#[derive(Clone)]
pub struct CapturedAccessor {
    /// Where the closure has its buffer's address.
    pub field: usize,
    /// Counts the accessors of its command group from 1.
    pub number: usize,
    /// What it covers, from that address.
    pub area: Area,
    /// Whether the kernel has any accessor that can write to the same buffer.
    pub is_written: bool,
}

/// The memory that a command group has declared for its kernel.
#[derive(Clone)]
pub struct Captures {
    pub accessors: Vec<CapturedAccessor>,
    /// The bytes of local memory that each local accessor has.
    pub locals: Vec<Range<usize>>,
    /// How many bytes come before those, for the objects of `group_local_memory`.
    pub group_memory: usize,
}

impl Captures {
    /// `patches` has each accessor's field in the closure, with its index in `required`.
    #[cold]
    pub fn new(
        patches: impl Iterator<Item = (usize, usize)>,
        required: &[Arc<Accessor>],
        locals: &[Range<usize>],
    ) -> Self {
        let capture = |(field, index): (usize, usize)| {
            let own = &required[index];
            let writes = |other: &Arc<Accessor>| {
                other.storage_id() == own.storage_id() && other.access(Side::Host).write
            };
            CapturedAccessor {
                field,
                number: index + 1,
                area: own.area(Base::Buffer(index)),
                is_written: required.iter().any(writes),
            }
        };
        Self { accessors: patches.map(capture).collect(), locals: locals.to_vec(), group_memory: 0 }
    }
}

/// How a cell of the shadow tells of an access. From its lowest bit up it has the site plus one, the
/// work-item's index in its group, the *epoch*, which counts that group's barriers, and the group.
#[derive(Clone, Copy)]
pub struct Fields {
    pub index: u32,
    pub epoch: u32,
    pub group: u32,
}

impl Fields {
    fn new(sites: usize, launch: &abi::Launch) -> Self {
        let bits = |count: u64| count.next_power_of_two().ilog2();
        let index = bits(sites as u64 + 1);
        let epoch = index + bits(launch.local.iter().product());
        // The highest bit stays clear, so that the end of the last group is a number too.
        Self { index, epoch, group: (63 - bits(launch.groups.iter().product())).max(epoch + 1) }
    }

    pub fn site(self, cell: u64) -> u32 {
        (cell % (1 << self.index)) as u32 - 1
    }

    pub fn index(self, cell: u64) -> u64 {
        (cell % (1 << self.epoch)) >> self.index
    }
}

pub struct Launch {
    pub code: Code,
    pub shape: abi::Launch,
    pub captures: Captures,
    pub fields: Fields,
    pub shadow: Shadow,
    /// Whether any work-item has used atomics to order other accesses.
    pub synchronises: AtomicBool,
    /// A bit for each work-group that has published its writes through an atomic.
    released: OnceLock<Box<[AtomicU64]>>,
}

impl Launch {
    pub fn new(code: Code, shape: &abi::Launch, captures: Captures) -> Arc<Self> {
        Arc::new(Self {
            fields: Fields::new(code.site_count(), shape),
            code,
            shape: *shape,
            captures,
            shadow: Shadow::default(),
            synchronises: AtomicBool::new(false),
            released: OnceLock::new(),
        })
    }

    fn release_bit(&self, group: u64) -> (&AtomicU64, u64) {
        let words = self.shape.groups.iter().product::<u64>().min(RELEASE_BITS).div_ceil(64);
        let all = self.released.get_or_init(|| (0..words).map(|_| AtomicU64::new(0)).collect());
        (&all[(group % RELEASE_BITS / 64) as usize], 1 << (group % 64))
    }

    pub fn release(&self, group: u64) {
        let (word, bit) = self.release_bit(group);
        word.fetch_or(bit, Ordering::SeqCst);
    }

    pub fn has_released(&self, group: u64) -> bool {
        let (word, bit) = self.release_bit(group);
        word.load(Ordering::SeqCst) & bit != 0
    }

    /// The work-item with a linear id in a group, for people to read.
    pub fn work_item(&self, group: u64, index: u64) -> String {
        let abi::Launch { groups, local, .. } = self.shape;
        let (group, id) = (stepwise::point(group, groups), stepwise::point(index, local));
        let global = std::array::from_fn(|axis| group[axis] * local[axis] + id[axis]);
        let written = |id| crate::exec::kernel::as_written(&self.code.program.kernel, id);
        match local {
            [1, 1, 1] => format!("work-item {}", written(global)),
            _ => format!(
                "work-item {} ({} of group {})",
                written(global),
                written(id),
                written(group)
            ),
        }
    }

    /// The access that a cell tells of.
    pub fn access(&self, cell: u64) -> Access {
        let site = self.fields.site(cell);
        let work_item = self.work_item(cell >> self.fields.group, self.fields.index(cell));
        Access {
            who: format!("kernel `{}`, {work_item}", self.code.program.kernel.name),
            kind: self.code.kind(site),
            place: Some(self.code.place(site)),
        }
    }

    pub fn take_footprint(self: &Arc<Self>) -> Footprint {
        Footprint::of_kernel(self.clone(), self.shadow.take())
    }
}
