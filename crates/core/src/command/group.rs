//! Command groups: what a `sycl::handler` collects, and submits as one command.

use super::closure::{Capture, Closure, Contents};
use super::kernel::{KernelRun, LaunchShape};
use super::memory::{Area, Base, MemoryOp};
use super::{Action, Command, Observer, Route, output::Output, submit::Draft};
use crate::buffer::{self, Accessor, Side};
use crate::error::ensure;
use crate::platform::MIN_ALIGN;
use crate::{Errc, Module, Object, Queue, Result, program, usm};
use falx_hal::MemoryKind;
use falx_image::{KernelKind, abi::KernelRef};
use smallvec::SmallVec;
use std::{ffi::c_void, sync::Arc};

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

/// An operation on USM or plain host memory. Addresses are numbers, and sizes are in bytes.
#[allow(missing_docs, reason = "the fields are named for what they are")]
#[derive(Clone, Copy, Debug)]
pub enum UsmOp<'a> {
    Copy { target: usize, source: usize, size: usize },
    Fill { target: usize, pattern: &'a [u8], size: usize },
    Prefetch { address: usize, size: usize },
    Advise { address: usize, size: usize, advice: i32 },
}

/// One side of an explicit copy.
#[derive(Clone, Copy)]
pub enum CopyEnd<'a> {
    /// What an accessor covers.
    Accessor(&'a Arc<Accessor>),
    /// Contiguous memory at an address.
    Address(usize),
}

/// A command group that is being built.
pub struct Group<'q> {
    queue: &'q Arc<Queue>,
    capture: Option<Capture>,
    draft: Draft,
    has_action: bool,
    side: Side,
    local_bytes: usize,
    required: SmallVec<[Arc<Accessor>; 2]>,
    /// Puts off the write-back of a buffer that dies inside the command group function.
    owners: SmallVec<[Arc<buffer::Owner>; 2]>,
    /// What has been set for a native kernel, by index.
    pub(crate) arguments: Vec<(u32, crate::interop::Argument)>,
}

impl<'q> Group<'q> {
    /// Starts an empty group.
    #[inline]
    pub fn new(queue: &'q Arc<Queue>) -> Self {
        Self {
            queue,
            capture: None,
            draft: Draft::new(queue),
            has_action: false,
            side: Side::of(queue.device),
            local_bytes: 0,
            required: SmallVec::new(),
            owners: SmallVec::new(),
            arguments: Vec::new(),
        }
    }

    /// The queue that it is for.
    pub fn queue(&self) -> &'q Arc<Queue> {
        self.queue
    }

    pub(crate) fn required(&self) -> &[Arc<Accessor>] {
        &self.required
    }

    /// Has the buffers of the host task that has just been set brought to the queue's device.
    pub(crate) fn keep_data_on_device(&mut self) {
        let device = self.queue.device;
        self.side = if device.info.is_host { Side::Host } else { Side::Native(device) };
    }

    /// Has the command's error go to `observer`. A failed assertion is then not printed.
    pub fn observe(&mut self, observer: Arc<dyn Observer>) {
        self.draft.work.observer = Some(observer);
    }

    /// Makes the command wait for another.
    pub fn depend(&mut self, event: Arc<Command>) {
        self.draft.after.push(event);
    }

    /// Keeps an object until the command ends.
    pub fn keep(&mut self, object: Object) {
        self.draft.work.kept.push(object);
    }

    /// Makes the command require an accessor, and returns its index among those required.
    pub fn require(&mut self, accessor: &Arc<Accessor>) -> Result<usize> {
        if let Some(index) = self.index_of(Arc::as_ptr(accessor)) {
            return Ok(index);
        }
        self.owners.push(accessor.owner_for(self.queue.context())?);
        self.required.push(accessor.clone());
        Ok(self.required.len() - 1)
    }

    fn index_of(&self, accessor: *const Accessor) -> Option<usize> {
        self.required.iter().position(|required| Arc::as_ptr(required) == accessor)
    }

    /// Reserves local memory, and returns its offset. The launch checks the total.
    pub fn local_memory(&mut self, bytes: usize, align: usize) -> usize {
        // An array that starts on a vector's boundary is faster to load.
        let align = align.max(if bytes >= MIN_ALIGN { MIN_ALIGN } else { 1 });
        let offset = self.local_bytes.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        self.local_bytes = offset.saturating_add(bytes);
        offset
    }

    /// Makes the memory of a stream of `size` characters, and returns its address.
    pub fn stream(&mut self, size: usize) -> Result<usize> {
        let output = Output::new(self.queue.device, size)?;
        let address = output.address();
        self.draft.work.outputs.push(output);
        Ok(address)
    }

    fn check_no_action(&self) -> Result<()> {
        ensure!(
            !self.has_action,
            Invalid,
            "a command group takes one kernel, copy or host task; submit each in its own"
        );
        Ok(())
    }

    fn set_action(&mut self, action: Action, route: Route) {
        (self.draft.work.action, self.draft.route, self.has_action) = (action, route, true);
    }

    /// Gives storage for the closure, and notes the accessors that this thread copies into it.
    pub fn capture(&mut self, size: usize, align: usize) -> Result<*mut u8> {
        self.check_no_action()?;
        self.capture = None;
        let work = &mut *self.draft.work;
        let closure = work.closure.insert(Closure::new(size, align, &mut work.spare_storage)?);
        self.capture = Some(Capture::begin(closure));
        Ok(closure.as_ptr())
    }

    /// Takes the closure that has been captured, if there is one, with what it holds.
    unsafe fn end_capture(
        &mut self,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Option<(Closure, Contents)> {
        let contents = self.capture.take()?.end();
        let mut closure = self.draft.work.closure.take()?;
        // SAFETY: the callers' contracts cover this.
        unsafe { closure.constructed(destroy, module) };
        let patch = |&(offset, accessor): &_| Some((offset, self.index_of(accessor)?));
        closure.patches = contents.accessors.iter().filter_map(patch).collect();
        Some((closure, contents))
    }

    /// Sets the action to a kernel.
    ///
    /// # Safety
    ///
    /// `reference` must be in a loaded module. The kernel's closure must have been constructed in
    /// what [`Group::capture`] gave, for any thread to `destroy`, or else be plain bytes at
    /// `closure`. The memory that it points to must stay valid until the command ends.
    pub unsafe fn launch(
        &mut self,
        reference: &KernelRef,
        closure: *const u8,
        destroy: Destructor,
        shape: &LaunchShape,
    ) -> Result<()> {
        // SAFETY: the caller promises that the unit is loaded, and that the closure can be destroyed.
        let (module, captured) = unsafe {
            let module = Module::of_unit(&*reference.unit);
            (module, self.end_capture(destroy, module))
        };
        self.check_no_action()?;
        let kernel = program::describe(reference)?;
        let name = &kernel.name;
        let closure = if let Some((closure, contents)) = captured {
            ensure!(
                closure.patches.len() == contents.accessors.len(),
                KernelArgument,
                "kernel `{name}` uses an accessor that is not bound to its command group; make it \
                 with this handler, or pass it to `handler::require`"
            );
            ensure!(
                !contents.has_local_accessor || kernel.kind == KernelKind::NdRange,
                KernelArgument,
                "kernel `{name}` uses a local_accessor but has no work-groups; launch it over an nd_range"
            );
            closure
        } else {
            let copy = Closure::new(
                kernel.closure_size as usize,
                kernel.closure_align as usize,
                &mut self.draft.work.spare_storage,
            )?;
            // SAFETY: the caller promises a closure of the kernel's type.
            unsafe { copy.as_ptr().copy_from_nonoverlapping(closure, copy.bytes().len()) };
            copy
        };
        ensure!(
            closure.bytes().len() >= kernel.closure_size as usize,
            KernelArgument,
            "the closure is not that of kernel `{name}`"
        );
        self.required.iter().try_for_each(|accessor| accessor.check_for_kernel())?;

        let device = self.queue.device;
        let buffer_at = |offset| {
            let &(_, index) = closure.patches.iter().find(|patch| patch.0 == offset)?;
            Some(self.required[index].storage_id())
        };
        match KernelRun::new(
            device,
            (reference, &kernel),
            &closure,
            shape,
            self.local_bytes,
            &buffer_at,
        )? {
            Some(run) => self.set_action(Action::Kernel(run), self.device_route()),
            None => self.set_action(Action::Nothing, Route::Inline),
        }
        (self.draft.work.closure, self.draft.module) = (Some(closure), module);
        Ok(())
    }

    fn device_route(&self) -> Route {
        let device = self.queue.device;
        if device.info.is_host {
            Route::Compute(device)
        } else {
            Route::Stream(device, self.queue.lane)
        }
    }

    /// Sets the action to a host task, which is given the closure if one has been captured.
    ///
    /// # Safety
    ///
    /// Any thread must be able to `destroy` that closure while `module` is loaded.
    pub unsafe fn host_task(
        &mut self,
        task: impl FnOnce(*mut u8) -> Result<()> + Send + 'static,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Result<()> {
        // SAFETY: the caller promises this.
        let captured = unsafe { self.end_capture(destroy, module) };
        self.check_no_action()?;
        self.set_action(Action::Task(Box::new(task)), Route::Task);
        (self.draft.work.closure, self.draft.module) =
            (captured.map(|(closure, _)| closure), module);
        self.side = Side::Host;
        Ok(())
    }

    /// Sets the action to memory operations that touch buffers and the memory at `addresses`.
    fn set_memory_ops(&mut self, ops: Vec<MemoryOp>, addresses: &[usize]) -> Result<()> {
        self.check_no_action()?;
        let Some(first) = ops.first() else {
            self.set_action(Action::Nothing, Route::Inline);
            return Ok(());
        };
        let bytes = |op: &MemoryOp| match *op {
            MemoryOp::Copy { target, .. } | MemoryOp::Fill { target, .. } => target.1.bytes(),
            MemoryOp::Prefetch { size, .. } | MemoryOp::Advise { size, .. } => size,
        };
        let size: usize = ops.iter().map(bytes).sum();

        let device = self.queue.device;
        let mut reachable = 0;
        for &address in addresses {
            ensure!(
                address != 0,
                Invalid,
                "a memory operation on {size} bytes was given a null pointer"
            );
            let Some(found) = usm::find(None, address) else { continue };
            let room = found.end - address;
            ensure!(
                size <= room,
                Invalid,
                "a memory operation on {size} bytes runs past the end of the USM allocation at {address:#x}, which has {room} left"
            );
            let same_platform = std::ptr::eq(found.device.platform(), device.platform());
            ensure!(
                same_platform || found.device.info.is_host || found.kind != MemoryKind::Device,
                Invalid,
                "the memory at {address:#x} is on {}, which a queue for {} cannot reach; copy it through the host",
                found.device.info.name,
                device.info.name
            );
            reachable += usize::from(same_platform);
        }

        let has_buffer =
            matches!(first, MemoryOp::Copy { .. }) && addresses.len() < 2 || addresses.is_empty();
        let route = match first {
            MemoryOp::Prefetch { .. } | MemoryOp::Advise { .. }
                if device.info.is_host || reachable == 0 =>
            {
                self.set_action(Action::Nothing, Route::Inline);
                return Ok(());
            }
            _ if device.info.is_host || reachable == addresses.len() => self.device_route(),
            // A driver may block on plain host memory, and a submission must not.
            _ => Route::Blocking((has_buffer || reachable > 0).then_some(device)),
        };
        self.set_action(Action::Memory(ops), route);
        Ok(())
    }

    /// Sets the action to an operation on USM or plain host memory.
    ///
    /// # Safety
    ///
    /// That memory must stay valid until the command ends.
    pub unsafe fn usm_op(&mut self, op: UsmOp<'_>) -> Result<()> {
        let area = |address, size| Area::contiguous(Base::Address(address), 0, size);
        match op {
            UsmOp::Fill { size: 0, .. }
            | UsmOp::Prefetch { size: 0, .. }
            | UsmOp::Advise { size: 0, .. } => self.set_memory_ops(Vec::new(), &[]),
            UsmOp::Copy { target, source, size } => self
                .set_memory_ops(area(source, size).copy_to(area(target, size)), &[target, source]),
            UsmOp::Fill { target, pattern, size } => {
                ensure!(
                    size.is_multiple_of(pattern.len()),
                    Invalid,
                    "a fill of {size} bytes is not a whole number of patterns"
                );
                self.set_memory_ops(
                    vec![MemoryOp::Fill { target: area(target, size), pattern: pattern.into() }],
                    &[target],
                )
            }
            UsmOp::Prefetch { address, size } => {
                self.set_memory_ops(vec![MemoryOp::Prefetch { address, size }], &[address])
            }
            UsmOp::Advise { address, size, advice } => {
                self.set_memory_ops(vec![MemoryOp::Advise { address, size, advice }], &[address])
            }
        }
    }

    fn area_of(&mut self, accessor: &Arc<Accessor>) -> Result<Area> {
        Ok(accessor.area(Base::Buffer(self.require(accessor)?)))
    }

    /// Sets the action to a copy of all that the source accessor covers, or of enough to fill the
    /// target accessor.
    ///
    /// # Safety
    ///
    /// Memory that is given by address must be that large, and stay valid until the command ends.
    pub unsafe fn copy(&mut self, target: CopyEnd<'_>, source: CopyEnd<'_>) -> Result<()> {
        let like =
            |address, other: Area| Area::contiguous(Base::Address(address), 0, other.1.bytes());
        match (target, source) {
            (CopyEnd::Accessor(target), CopyEnd::Accessor(source)) => {
                let (target, source) = (self.area_of(target)?, self.area_of(source)?);
                let (room, size) = (target.1.bytes(), source.1.bytes());
                ensure!(
                    size <= room,
                    Invalid,
                    "cannot copy {size} bytes into an accessor that covers {room}"
                );
                self.set_memory_ops(source.copy_to(target), &[])
            }
            (CopyEnd::Accessor(target), CopyEnd::Address(source)) => {
                let target = self.area_of(target)?;
                self.set_memory_ops(like(source, target).copy_to(target), &[source])
            }
            (CopyEnd::Address(target), CopyEnd::Accessor(source)) => {
                let source = self.area_of(source)?;
                self.set_memory_ops(source.copy_to(like(target, source)), &[target])
            }
            _ => Err(Errc::Invalid.because("an explicit copy needs an accessor to give its size")),
        }
    }

    /// Sets the action to filling what an accessor covers with one element.
    pub fn fill(&mut self, accessor: &Arc<Accessor>, element: &[u8]) -> Result<()> {
        ensure!(
            element.len() == accessor.element_size(),
            Invalid,
            "the value is not an element of the buffer"
        );
        let target = self.area_of(accessor)?;
        let op =
            (target.1.bytes() != 0).then(|| MemoryOp::Fill { target, pattern: element.into() });
        self.set_memory_ops(op.into_iter().collect(), &[])
    }

    /// Sets the action to bringing the host memory of an accessor's buffer up to date.
    pub fn update_host(&mut self, accessor: &Arc<Accessor>) -> Result<()> {
        self.check_no_action()?;
        self.require(accessor)?;
        self.set_action(Action::Nothing, Route::Inline);
        self.side = Side::User;
        Ok(())
    }

    /// Submits the command. This never waits for another.
    pub fn submit(mut self) -> Result<Arc<Command>> {
        self.capture = None;
        if self.required.is_empty() {
            return self.draft.submit(self.queue, &[], self.side);
        }
        let accesses: SmallVec<[_; 2]> =
            self.required.iter().map(|accessor| accessor.access(self.side)).collect();
        let command = self.draft.submit(self.queue, &accesses, self.side)?;
        // A buffer that is shared through a mutex goes back to the user's memory after each use.
        for access in accesses.iter().filter(|access| access.storage.is_shared_with_user()) {
            let handover =
                buffer::Access { write: true, discard: false, pinned: false, ..access.clone() };
            Draft::new(self.queue).submit(self.queue, &[handover], Side::User)?;
        }
        Ok(command)
    }
}
