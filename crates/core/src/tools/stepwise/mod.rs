//! Runs kernels that are lowered to one work-item at a time: see [`falx_image::stepwise`].

mod callbacks;
mod exchange;
mod fibers;
mod group;

use crate::device::error::Result;
use crate::exec::kernel::{KernelRun, Runner};
use crate::graph::observer::{self, Observer};
use crate::program::Program;
use crate::tools::check;
use crate::tools::check::{Checker, Footprint};
use falx_base::sync::Lock;
use falx_hal::HostMemory;
use falx_image::KernelKind;
use falx_image::abi::{Launch, MEMORY_ALIGN};
use falx_image::stepwise::{Description, Item, SiteKind};
use fibers::Yielder;
use group::Group;
use std::{ffi::CStr, mem::MaybeUninit, ops::Range, ptr, sync::Arc};

/// A stepwise kernel's code, with what that says of itself.
#[derive(Clone)]
pub struct Code {
    pub program: Arc<Program>,
    description: Description,
}

// SAFETY: the description points to constants of the program.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    pub fn site_count(&self) -> usize {
        self.description.site_count as usize
    }

    fn site(&self, site: u32) -> &falx_image::stepwise::Site {
        // SAFETY: the kernel has described its own table, which `program` keeps mapped.
        unsafe {
            &std::slice::from_raw_parts(self.description.sites, self.site_count())[site as usize]
        }
    }

    pub fn kind(&self, site: u32) -> SiteKind {
        self.site(site).kind
    }

    /// `file:line`, if the kernel has debug information.
    pub fn place(&self, site: u32) -> Option<String> {
        // SAFETY: as for the table.
        let place = unsafe { CStr::from_ptr(self.site(site).place) };
        (!place.is_empty()).then(|| place.to_string_lossy().into_owned())
    }
}

/// A launch of a stepwise kernel.
pub struct Stepwise {
    code: Code,
    local_bytes: usize,
    check: Option<Arc<check::Launch>>,
    /// Those that no thread is using.
    workers: Lock<Vec<Worker>>,
}

/// What one thread needs to run work-groups.
struct Worker {
    context: Box<Context>,
    group: Group,
    local: HostMemory,
}

// SAFETY: between parts no work-item is under way, so none of its pointers is in use.
unsafe impl Send for Worker {}

/// What the kernel is given, and passes back to each callback.
#[repr(C)]
struct Context {
    item: Item,
    /// That of the fiber which is running.
    yielder: *const Yielder,
    checker: Option<Checker>,
}

/// The arguments that all the work-items of a thread get.
#[derive(Clone, Copy)]
struct Call<'a> {
    code: &'a Code,
    closure: *const u8,
    launch: &'a Launch,
    local: *mut u8,
    context: *mut Context,
}

impl Call<'_> {
    /// Calls the kernel, for some of the work-items that the context describes.
    fn run(self, part: Range<u64>) {
        let Self { code, closure, launch, local, context } = self;
        // SAFETY: the launch has been checked, and the context starts with an `Item`.
        unsafe { code.program.code.run(closure, launch, part, local, context.cast()) };
    }

    /// Lends the context, while no work-item is running.
    fn with<R>(self, look: impl FnOnce(&mut Context) -> R) -> R {
        // SAFETY: it is this thread's, and only a running work-item makes other references to it.
        look(unsafe { &mut *self.context })
    }

    fn check(self, note: impl FnOnce(&mut Checker)) {
        self.with(|context| context.checker.as_mut().map(note));
    }
}

/// The point with a linear id in a space of `size`.
pub fn point(linear: u64, size: [u64; 3]) -> [u64; 3] {
    [linear % size[0], linear / size[0] % size[1], linear / size[0] / size[1]]
}

/// The points from the one with a linear id on, without a division for each.
fn points(first: u64, size: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    std::iter::successors(Some(point(first, size)), move |&[x, y, z]| match () {
        () if x + 1 < size[0] => Some([x + 1, y, z]),
        () if y + 1 < size[1] => Some([0, y + 1, z]),
        () => Some([0, 0, z + 1]),
    })
}

/// Gives a runner to each launch whose code is stepwise.
pub(crate) struct Stepper;

impl Observer for Stepper {
    fn needs_history(&self) -> bool {
        false
    }

    fn launching(&self, launch: &mut observer::Launch) {
        if launch.kernel.needs_runner() {
            let captures =
                check::Captures::new(launch.closure.patches(), launch.accessors, launch.locals);
            launch.kernel.runner =
                Some(Stepwise::new(launch.kernel, launch.closure.as_ptr(), captures));
        }
    }
}

impl Stepwise {
    /// That of a launch, if it has one.
    pub fn of(kernel: &KernelRun) -> Option<&Self> {
        (kernel.runner.as_deref()? as &dyn std::any::Any).downcast_ref()
    }

    fn new(kernel: &KernelRun, closure: *const u8, mut captures: check::Captures) -> Box<Self> {
        let KernelRun { program, launch, local_bytes, .. } = kernel;
        let local_bytes = *local_bytes;
        captures.group_memory = program.kernel.needs.group_memory().unwrap_or(0) as usize;
        let mut description = MaybeUninit::<Description>::zeroed();
        // SAFETY: with an empty part, a stepwise kernel only writes its description to the frame.
        // Zeros are valid for the fields that a kernel from an older image leaves out.
        let description = unsafe {
            program.code.run(
                closure,
                launch,
                0..0,
                ptr::null_mut(),
                description.as_mut_ptr().cast(),
            );
            description.assume_init()
        };
        let code = Code { program: program.clone(), description };
        let check = check::is_on().then(|| check::Launch::new(code.clone(), launch, captures));
        Box::new(Self { code, local_bytes, check, workers: Lock::default() })
    }

    fn new_worker(&self, closure: *const u8, launch: &Launch) -> Result<Worker> {
        let local = HostMemory::new(self.local_bytes.max(1), MEMORY_ALIGN)?;
        let group = Group::new(&self.code, launch, self.check.is_some())?;
        let checker = self
            .check
            .clone()
            .map(|check| Checker::new(check, closure.addr(), local.as_ptr().addr()));
        let item = Item {
            group_id: [0; 3],
            local_id: [0; 3],
            index: 0,
            callbacks: callbacks::ALL,
            shortcuts: ptr::null_mut(),
            item_states: ptr::null_mut(),
            frames: ptr::null_mut(),
        };
        let context = Box::new(Context { item, yielder: ptr::null(), checker });
        Ok(Worker { context, group, local })
    }

    /// Ends a run of the launch, and gives what it has touched if it is checked.
    pub fn finish(&self) -> Option<Footprint> {
        let workers = std::mem::take(&mut *self.workers.lock());
        drop(workers);
        self.check.as_ref().map(check::Launch::take_footprint)
    }
}

impl Runner for Stepwise {
    fn run(&self, closure: *const u8, launch: &Launch, mut part: Range<u64>) -> Result<()> {
        let idle = self.workers.lock().pop();
        let mut worker = idle.map_or_else(|| self.new_worker(closure, launch), Ok)?;
        let (local, context) = (worker.local.as_ptr(), &raw mut *worker.context);
        let call = Call { code: &self.code, closure, launch, local, context };
        call.with(|Context { item, checker, .. }| {
            checker.iter_mut().for_each(|checker| item.shortcuts = &raw mut checker.shortcuts);
        });
        let runs_rows =
            self.check.is_some() && self.code.program.kernel.kind != KernelKind::NdRange;
        while runs_rows && !part.is_empty() {
            let first = point(part.start, launch.groups);
            // What a work-item has acquired or released is its own, so the checker must see it begin.
            let most = if self.code.description.orders { 1 } else { part.end - part.start };
            let count = (launch.groups[0] - first[0]).min(most);
            call.with(|context| context.item.group_id = first);
            call.check(|checker| checker.begin_group(part.start));
            call.run(0..count);
            part.start += count;
        }
        for (group_id, group) in points(part.start, launch.groups).zip(part) {
            call.with(|context| context.item.group_id = group_id);
            call.check(|checker| checker.begin_group(group));
            worker.group.run(call);
        }
        self.workers.lock().push(worker);
        Ok(())
    }

    fn duplicate(&self) -> Box<dyn Runner> {
        let check = self
            .check
            .as_ref()
            .map(|own| check::Launch::new(own.code.clone(), &own.shape, own.captures.clone()));
        Box::new(Self { code: self.code.clone(), check, workers: Lock::default(), ..*self })
    }
}
