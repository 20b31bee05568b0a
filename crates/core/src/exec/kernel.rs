//! Checks a launch, and runs it on the host or puts it into a stream.

use super::{Bound, closure::Closure};
use crate::device::error::{Errc, Error, Result, ensure};
use crate::device::{Device, fault::FaultRecord, pool::Pooled};
use crate::program::tuning::{Probe, Turn};
use crate::program::{self, Arguments, Code, Program};
use falx_base::os;
use falx_hal::{
    self as hal, Binding, HostMemory, KernelLaunch, MemoryKind, Place, Region, Stream, Strided,
};
use falx_image::abi::{self, MEMORY_ALIGN, SCRATCH_ZEROED_BYTES};
use falx_image::{Kernel, KernelKind};
use smallvec::SmallVec;
use std::sync::{Arc, atomic::AtomicU64};
use std::{any::Any, mem::MaybeUninit, ops::Range};

/// The sizes of a launch, by axis.
#[derive(Clone, Copy, Debug)]
pub struct LaunchShape {
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a work-group. Only work-group kernels have one.
    pub local: [usize; 3],
    /// The size of the launch's scratch memory in bytes.
    pub scratch_bytes: usize,
}

/// A launch that has been checked and has its code.
pub(crate) struct KernelRun {
    pub program: Arc<Program>,
    pub launch: abi::Launch,
    pub local_bytes: usize,
    scratch_bytes: usize,
    scratch: Option<Arc<Pooled>>,
    fault: Option<FaultRecord>,
    pub runner: Option<Box<dyn Runner>>,
    /// It is there if the launch is timed for tuning.
    pub probe: Option<Box<Probe>>,
}

/// Runs a launch whose code cannot run by itself, such as that for the checker or a debugger.
pub(crate) trait Runner: Any + Send + Sync {
    /// Runs some of its work-groups on the calling thread.
    fn run(&self, closure: *const u8, launch: &abi::Launch, part: Range<u64>) -> Result<()>;

    /// Another, for a copy of the launch.
    fn duplicate(&self) -> Box<dyn Runner>;
}

const SMALL_WORKSPACE: usize = 3968;

/// A thread's local memory and frame during one launch. Small ones stay on its stack.
#[repr(C, align(128))]
pub struct Workspace {
    small: MaybeUninit<[u8; SMALL_WORKSPACE]>,
    large: Option<(HostMemory, usize)>,
    /// The code for its next part, if that is to be compared with the last.
    next: Option<Turn>,
}

const _: () = assert!(align_of::<Workspace>() == MEMORY_ALIGN);

impl Workspace {
    pub fn new() -> Self {
        // As one constant, all of it would be written.
        Self { small: MaybeUninit::uninit(), large: std::hint::black_box(None), next: None }
    }

    /// At least `size` bytes.
    fn get(&mut self, size: usize) -> Result<*mut u8> {
        Ok(match &self.large {
            Some((large, room)) if size <= *room => large.as_ptr(),
            None if size <= SMALL_WORKSPACE => self.small.as_mut_ptr().cast(),
            _ => self.large.insert((HostMemory::new(size, MEMORY_ALIGN)?, size)).0.as_ptr(),
        })
    }
}

/// Sizes or ids as the user wrote them, in SYCL's order of dimensions.
pub fn as_written(kernel: &Kernel, by_axis: [u64; 3]) -> String {
    let numbers: Vec<_> =
        by_axis[..kernel.dimensions.into()].iter().rev().map(u64::to_string).collect();
    format!("{{{}}}", numbers.join(", "))
}

/// Checks the sizes against the device, and returns `None` if there is nothing to run.
#[inline]
fn check_shape(
    device: &Device,
    kernel: &Kernel,
    shape: &LaunchShape,
) -> Result<Option<abi::Launch>> {
    let (name, info) = (&kernel.name, &device.info);
    let global = shape.global.map(|size| size as u64);
    if global.contains(&0) {
        return Ok(None);
    }
    let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul);
    ensure!(
        i64::try_from(product(global)).is_ok(),
        NdRange,
        "the range {} of kernel `{name}` has 2^63 work-items or more; is one of its sizes negative?",
        as_written(kernel, global)
    );

    if kernel.kind != KernelKind::NdRange {
        return Ok(Some(abi::Launch {
            global,
            local: [1; 3],
            groups: global,
            scratch: 0,
            fault: 0,
        }));
    }
    let local = shape.local.map(|size| size as u64);
    ensure!(
        (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
        NdRange,
        "the work-group size {} of kernel `{name}` does not divide its range {}; round the range up",
        as_written(kernel, local),
        as_written(kernel, global)
    );
    let widest = info.max_group_size.map(u64::from);
    ensure!(
        product(local) <= info.max_group_items.into()
            && (0..3).all(|axis| local[axis] <= widest[axis]),
        NdRange,
        "the work-group size {} of kernel `{name}` is too large: {} allows {} work-items, within {}",
        as_written(kernel, local),
        info.name,
        info.max_group_items,
        as_written(kernel, widest)
    );
    let groups = std::array::from_fn(|axis| global[axis] / local[axis]);
    Ok(Some(abi::Launch { global, local, groups, scratch: 0, fault: 0 }))
}

fn new_scratch(device: &'static Device, bytes: usize) -> Result<Pooled> {
    Pooled::new(device, MemoryKind::Device, bytes, MEMORY_ALIGN)
}

impl KernelRun {
    /// Checks a launch and gets its code. It returns `None` if there is nothing to run.
    #[inline]
    pub fn new(
        device: &'static Device,
        kernel: &Kernel,
        closure: &Closure,
        shape: &LaunchShape,
        local_bytes: usize,
        buffer_at: &dyn Fn(usize) -> Option<usize>,
        find_code: impl FnOnce(&Arguments) -> Result<Code>,
    ) -> Result<Option<Self>> {
        let (name, info) = (&kernel.name, &device.info);
        program::features::check_launch(kernel, device, shape.local)?;
        let Some(launch) = check_shape(device, kernel, shape)? else { return Ok(None) };
        let local_bytes = kernel.local_bytes(local_bytes);
        ensure!(
            local_bytes as u64 <= info.local_memory_bytes,
            MemoryAllocation,
            "kernel `{name}` asks for {local_bytes} bytes of local memory, and {} has {}",
            info.name,
            info.local_memory_bytes
        );
        ensure!(
            kernel.closure_size <= info.max_closure_bytes,
            KernelArgument,
            "kernel `{name}` captures {} bytes, and {} allows {}; put large data in a buffer or USM",
            kernel.closure_size,
            info.name,
            info.max_closure_bytes
        );

        let arguments = Arguments {
            launch: &launch,
            closure: closure.bytes(),
            buffer_at,
            constants: const { &falx_image::jit::Constants::new() },
        };
        let Code { program, probe } = find_code(&arguments)?;
        if let Some(most) = program.max_group_items {
            ensure!(
                launch.local.iter().product::<u64>() <= most.into(),
                NdRange,
                "kernel `{name}` needs so many registers that {} allows it only {most} work-items in a group",
                info.name
            );
        }

        let scratch_bytes = if shape.scratch_bytes == 0 {
            0
        } else {
            shape.scratch_bytes.max(SCRATCH_ZEROED_BYTES)
        };
        let mut run = Self {
            program,
            launch,
            local_bytes,
            scratch_bytes,
            scratch: None,
            fault: None,
            runner: None,
            probe,
        };
        run.allocate_fault_record()?;
        Ok(Some(run))
    }

    /// The same launch with memory of its own, for a graph.
    pub fn duplicate(&self) -> Result<Self> {
        let runner = self.runner.as_ref().map(|own| own.duplicate());
        let mut run = Self {
            program: self.program.clone(),
            runner,
            scratch: None,
            fault: None,
            probe: None,
            ..*self
        };
        self.program.device.call(|_| self.program.code.upload())?;
        run.allocate_fault_record()?;
        run.allocate_scratch().map(|()| run)
    }

    fn name_in(&self, error: Error) -> Error {
        error.during(format_args!("in kernel `{}`", self.name()))
    }

    #[inline]
    fn allocate_fault_record(&mut self) -> Result<()> {
        if !self.program.binary.fault_sites.is_empty() {
            let record =
                FaultRecord::new(self.program.device).map_err(|error| self.name_in(error))?;
            self.launch.fault = self.fault.insert(record).address as u64;
        }
        Ok(())
    }

    /// Lets the tuner give it other code, now that it is known how `threads` are going to share it.
    #[inline]
    pub fn begin_probe(&mut self, threads: u64, is_idle: impl FnOnce() -> bool) {
        if self.probe.is_some() {
            let (total, grain) = self.extent(threads);
            let parts = if threads == 1 { 1 } else { total.div_ceil(grain) };
            let other =
                self.probe.as_mut().and_then(|probe| probe.begin(threads, parts, is_idle()));
            other.into_iter().for_each(|other| self.program = other);
            self.probe.take_if(|probe| !probe.is_needed());
        }
    }

    /// Gives it scratch memory of its own, if it needs any.
    #[inline]
    pub fn allocate_scratch(&mut self) -> Result<()> {
        if self.scratch_bytes != 0 {
            let scratch = new_scratch(self.program.device, self.scratch_bytes)
                .map_err(|error| self.name_in(error))?;
            self.launch.scratch = scratch.address.expect("USM has an address") as u64;
            self.scratch = Some(Arc::new(scratch));
        }
        Ok(())
    }

    /// Takes the scratch memory of the stream that it is about to go into, if it needs any.
    pub fn borrow_scratch(
        &mut self,
        device: &'static Device,
        shared: &mut Option<Arc<Pooled>>,
    ) -> Result<()> {
        if self.scratch_bytes != 0 {
            let scratch = match shared {
                Some(scratch) if scratch.size() >= self.scratch_bytes => scratch,
                _ => {
                    shared.insert(Arc::new(new_scratch(device, self.scratch_bytes.max(64 << 10))?))
                }
            };
            self.launch.scratch = scratch.address.expect("USM has an address") as u64;
            self.scratch = Some(scratch.clone());
        }
        Ok(())
    }

    /// Lets go of its memory, once it has ended.
    pub fn release(&mut self) {
        self.scratch = None;
        self.fault = None;
        self.runner = None;
        self.probe = None;
    }

    /// Whether its code cannot run without a [`Runner`].
    #[inline]
    pub fn needs_runner(&self) -> bool {
        self.program.binary.entry == falx_image::stepwise::ENTRY
    }

    pub fn prints(&self) -> bool {
        self.program.prints
    }

    /// Its program, if that has yet to be put on the device.
    #[inline]
    pub fn to_upload(&self) -> Option<Arc<Program>> {
        self.program.code.needs_upload().then(|| self.program.clone())
    }

    pub fn flush_output(&self) {
        if self.prints() {
            self.program.device.flush_output();
        }
    }

    pub fn name(&self) -> &str {
        &self.program.kernel.name
    }

    pub fn range(&self) -> String {
        as_written(&self.program.kernel, self.launch.global)
    }

    pub fn pace(&self) -> &AtomicU64 {
        &self.program.pace
    }

    /// Whether it is sure to end by itself, and at once.
    pub fn is_trivial(&self) -> bool {
        self.program.is_trivial(self.launch.global.iter().product())
    }

    /// Gets ready to run on the host. It gives the number of work-groups, and the multiple at which
    /// to split them among `threads`.
    pub fn begin_on_host(&self, threads: u64) -> (u64, u64) {
        if self.scratch.is_some() {
            let scratch = std::ptr::with_exposed_provenance_mut::<u8>(self.launch.scratch as usize);
            // SAFETY: it is host memory of at least this size, which nothing else is using.
            unsafe { scratch.write_bytes(0, SCRATCH_ZEROED_BYTES) };
        }
        self.extent(threads)
    }

    fn extent(&self, threads: u64) -> (u64, u64) {
        let total = self.launch.groups.iter().product();
        if threads == 1 {
            return (total, 1);
        }
        if self.program.kernel.kind == KernelKind::NdRange {
            // A vector may span neighbouring work-groups.
            let grain = 64u64.div_ceil(self.launch.local[0]);
            return (total, if total >= 4 * grain * threads { grain } else { 1 });
        }
        // Whole vectors are fastest, but a few long work-items are better off on a core each.
        let grain = [64, 16].into_iter().find(|grain| total >= grain * threads);
        (total, grain.unwrap_or_else(|| total.div_ceil(threads)))
    }

    pub fn run_on_host(
        &self,
        closure: &Closure,
        part: Range<u64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        os::float::with_default(|| {
            let Some(probe) = &self.probe else {
                return self.run_groups(&self.program, closure, part, workspace);
            };
            let mut next = workspace.next.take();
            let outcome = probe.time_part(&mut next, part.end - part.start, |other| {
                self.run_groups(other.unwrap_or(&self.program), closure, part, workspace)
            });
            workspace.next = next;
            outcome
        })
    }

    #[inline]
    fn run_groups(
        &self,
        program: &Program,
        closure: &Closure,
        part: Range<u64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        if let Some(runner) = &self.runner {
            return runner.run(closure.as_ptr(), &self.launch, part);
        }
        let frame_offset = self.local_bytes.next_multiple_of(MEMORY_ALIGN);
        let binary = &program.binary;
        // Most kernels are spared the division.
        let frame_bytes = match binary.frame_per_sub_group {
            0 => binary.frame_fixed,
            _ => binary.frame_bytes(self.launch.local.iter().product()),
        };
        let size = frame_offset.saturating_add(frame_bytes as usize);
        let local = workspace.get(size).map_err(|error| self.name_in(error))?;
        // SAFETY: the launch has been checked, the part is within it, and the workspace is this
        // thread's and has the sizes that the binary asks for.
        unsafe {
            program.code.run(
                closure.as_ptr(),
                &self.launch,
                part,
                local,
                local.wrapping_add(frame_offset),
            )
        };
        Ok(())
    }

    /// Puts the launch into a stream.
    pub fn enqueue(
        &self,
        stream: &mut dyn Stream,
        closure: &Closure,
        buffers: &[Bound],
    ) -> hal::Result<()> {
        if self.scratch.is_some() {
            let head = Strided {
                start: Place::Address(self.launch.scratch as usize),
                row_pitch: SCRATCH_ZEROED_BYTES,
                slice_pitch: SCRATCH_ZEROED_BYTES,
            };
            // SAFETY: the scratch memory is at least this large, and is kept with the command.
            unsafe { stream.fill(head, &[0], Region::contiguous(SCRATCH_ZEROED_BYTES)) }?;
        }
        let bind = |(closure_offset, buffer): (usize, usize)| match buffers[buffer].place(0) {
            Place::Memory(memory, offset) => Some(Binding { closure_offset, memory, offset }),
            Place::Address(_) => None,
        };
        let mut bindings = SmallVec::<[_; 8]>::new();
        closure.patches().filter_map(bind).for_each(|binding| bindings.push(binding));
        // SAFETY: the command's work is kept until the stream has passed it.
        unsafe { stream.launch(self.as_launch(closure, &bindings)) }
    }

    /// The launch, if a stream needs nothing but that.
    pub fn as_bare_launch<'a>(
        &'a self,
        closure: &'a Closure,
        buffers: &[Bound],
    ) -> Option<KernelLaunch<'a>> {
        let is_patched = buffers.iter().all(|buffer| buffer.place(0).address().is_some());
        (self.scratch_bytes == 0 && is_patched).then(|| self.as_launch(closure, &[]))
    }

    fn as_launch<'a>(&'a self, closure: &'a Closure, bindings: &'a [Binding]) -> KernelLaunch<'a> {
        KernelLaunch {
            program: &**self.program.code,
            closure: closure.bytes(),
            bindings,
            launch: &self.launch,
            local_bytes: self.local_bytes,
        }
    }

    /// The assertion that failed, once the launch has ended.
    #[inline]
    pub fn take_failed_assertion(&self) -> Option<Error> {
        let (site, id) = self.fault.as_ref()?.take()?;
        let site =
            self.program.binary.fault_sites.get(site).map_or("an assertion failed", String::as_str);
        let message = format!(
            "kernel `{}`, work-item {}: {site}",
            self.name(),
            as_written(&self.program.kernel, id)
        );
        Some(Errc::Kernel.because(message))
    }
}
