//! Command groups: what a `sycl::handler` collects, and submits as one command.

mod memory;

pub use memory::{CopyEnd, UsmOp};

use crate::api::bundle::{Bundle, Selection};
use crate::api::queue::Queue;
use crate::api::replay;
use crate::api::replay::{Content, Entry, Executable, NodeKind, Recorded};
use crate::device::MIN_ALIGN;
use crate::device::error::{Result, ensure};
use crate::device::module::{Module, Object};
use crate::exec::closure::{Capture, Closure, Contents};
use crate::exec::kernel::{KernelRun, LaunchShape};
use crate::exec::output::Output;
use crate::exec::{Action, FailureHandler, NativeTask};
use crate::graph::backlog::Order;
use crate::graph::buffer;
use crate::graph::buffer::{Accessor, Side};
use crate::graph::command::{Command, Route};
use crate::graph::observer;
use crate::graph::submit::Draft;
use crate::program;
use falx_image::{KernelKind, abi::KernelRef};
use smallvec::SmallVec;
use std::{ffi::c_void, sync::Arc};

type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;

/// A command group that is being built.
pub struct Group<'q> {
    queue: &'q Arc<Queue>,
    capture: Option<Capture>,
    draft: Draft,
    has_action: bool,
    /// The graph that it runs.
    graph: Option<Arc<Executable>>,
    /// If it is a barrier, whether that follows all earlier commands.
    barrier: Option<bool>,
    side: Side,
    local_bytes: usize,
    selection: Selection,
    /// The bytes of each local accessor, if observers may want them.
    locals: Vec<std::ops::Range<usize>>,
    required: SmallVec<[Arc<Accessor>; 2]>,
    /// Puts off the write-back of a buffer that dies inside the command group function.
    owners: SmallVec<[Arc<buffer::Owner>; 2]>,
    /// What has been set for a native kernel, by index.
    pub(crate) arguments: Vec<(u32, crate::api::interop::Argument)>,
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
            graph: None,
            barrier: None,
            side: Side::of(queue.device),
            local_bytes: 0,
            selection: Selection::default(),
            locals: Vec::new(),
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
        self.side = if device.info.uses_host_memory { Side::Host } else { Side::Native(device) };
    }

    /// Has the command's error go to `handler`. A failed assertion is then not printed.
    pub fn on_failure(&mut self, handler: Arc<dyn FailureHandler>) {
        self.draft.work.failure_handler = Some(handler);
    }

    /// Makes the command wait for another.
    pub fn depend(&mut self, event: Arc<Command>) {
        self.draft.after.push(event);
    }

    /// Has the kernel come from an executable bundle.
    pub fn use_bundle(&mut self, bundle: Arc<Bundle>) -> Result<()> {
        self.selection.use_bundle(bundle, self.queue.context())
    }

    /// The specialization constants that have been set for the kernel.
    pub fn constants(&mut self) -> Result<&mut falx_image::jit::Constants> {
        self.selection.constants()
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
        // The kernel rounds an address up to more than local memory itself is aligned to.
        let bytes = bytes.saturating_add(align.saturating_sub(falx_image::abi::MEMORY_ALIGN));
        let align = align.min(falx_image::abi::MEMORY_ALIGN);
        let offset = self.local_bytes.checked_next_multiple_of(align).unwrap_or(usize::MAX);
        self.local_bytes = offset.saturating_add(bytes);
        if observer::has_history() {
            self.locals.push(offset..self.local_bytes);
        }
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

    #[inline(always)]
    fn set_action(&mut self, action: Action, route: Route) {
        self.draft.work.action = action;
        (self.draft.route, self.has_action) = (route, true);
    }

    /// Gives storage for the closure, and notes the accessors that this thread copies into it.
    pub fn capture(&mut self, size: usize, align: usize) -> Result<*mut u8> {
        self.check_no_action()?;
        self.capture = None;
        let work = &mut *self.draft.work;
        let closure = work.closure.insert(Closure::new(size, align, &mut work.spare_storage)?);
        self.capture = Some(Capture::begin(closure, work.listener.take().unwrap_or_default()));
        Ok(closure.as_ptr())
    }

    /// Completes the closure that is being captured, if there is one, and says what it holds.
    #[inline]
    unsafe fn end_capture(
        &mut self,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Option<Contents> {
        let (capture, work) = (self.capture.take()?, &mut *self.draft.work);
        let closure = work.closure.as_mut()?;
        // SAFETY: the callers' contracts cover this.
        unsafe { closure.constructed(destroy, module) };
        let (contents, listener) = capture.end(closure, &self.required);
        work.listener = Some(listener);
        Some(contents)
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
        let work = &mut *self.draft.work;
        let closure = if let Some((contents, closure)) = captured.zip(work.closure.as_mut()) {
            ensure!(
                !contents.has_stray_accessor,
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
                kernel.object_size() as usize,
                kernel.closure_align as usize,
                &mut work.spare_storage,
            )?;
            // SAFETY: the caller promises a closure of the kernel's type.
            unsafe { copy.as_ptr().copy_from_nonoverlapping(closure, copy.bytes().len()) };
            work.closure.insert(copy)
        };
        if kernel.local_bytes_field().is_some() {
            closure.append(kernel.local_bytes(self.local_bytes) as u64);
        }
        if kernel.variable_table().is_some() {
            closure.append(super::device_global::table(reference, self.queue)? as u64);
        }
        let closure = &*closure;
        ensure!(
            closure.bytes().len() >= kernel.closure_size as usize,
            KernelArgument,
            "the closure is not that of kernel `{name}`"
        );
        self.required.iter().try_for_each(|accessor| accessor.check_for_kernel())?;

        let device = self.queue.device;
        let buffer_at = |offset| {
            let (_, index) = closure.patches().find(|patch| patch.0 == offset)?;
            let accessor = &self.required[index];
            Some(if accessor.is_adopted() { 0 } else { accessor.storage_id() })
        };
        let find_code = |arguments: &program::Arguments| {
            self.selection.program(reference, kernel, device, arguments)
        };
        let run =
            KernelRun::new(device, kernel, closure, shape, self.local_bytes, &buffer_at, find_code);
        match run.map_err(|error| self.queue.executor.blame(error))? {
            Some(mut run) => {
                // A graph keeps its code, which must not be one that is only being tried.
                if self.queue.is_recording() || self.capture.is_some() {
                    run.probe = None;
                }
                self.queue.executor.prepare(&mut run)?;
                if observer::has_history() || run.needs_runner() {
                    let (accessors, locals) = (&self.required[..], &self.locals[..]);
                    let launch =
                        &mut observer::Launch { kernel: &mut run, closure, accessors, locals };
                    observer::all().iter().for_each(|observer| observer.launching(launch));
                }
                self.set_action(Action::Kernel(run), self.queue.route())
            }
            None => self.set_action(Action::Nothing, Route::Inline),
        }
        self.draft.module = module;
        Ok(())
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
        unsafe { self.set_task(Action::Task(Box::new(task)), destroy, module) }
    }

    /// The same for a task that can be called many times, as a graph needs.
    ///
    /// # Safety
    ///
    /// As for [`Group::host_task`].
    pub unsafe fn host_routine(
        &mut self,
        task: impl Fn(*mut u8) -> Result<()> + Send + Sync + 'static,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Result<()> {
        // SAFETY: the caller promises this.
        unsafe { self.set_task(Action::Routine(Box::new(task)), destroy, module) }
    }

    /// Sets the action to a task that puts work into the stream of the queue.
    ///
    /// # Safety
    ///
    /// As for [`Group::host_task`].
    pub(crate) unsafe fn native_command(
        &mut self,
        task: NativeTask,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Result<()> {
        // SAFETY: the caller promises this.
        unsafe { self.set_task(Action::Native(task), destroy, module) }?;
        self.draft.route = self.queue.route();
        self.keep_data_on_device();
        Ok(())
    }

    unsafe fn set_task(
        &mut self,
        task: Action,
        destroy: Destructor,
        module: Option<Module>,
    ) -> Result<()> {
        // SAFETY: the callers' contracts cover this.
        unsafe { self.end_capture(destroy, module) };
        self.check_no_action()?;
        self.set_action(task, Route::Task);
        self.draft.module = module;
        self.side = Side::Host;
        Ok(())
    }

    /// Sets the action to a run of a graph.
    pub fn run_graph(&mut self, graph: &Arc<Executable>) -> Result<()> {
        self.check_no_action()?;
        graph.check_for(self.queue)?;
        (self.graph, self.has_action) = (Some(graph.clone()), true);
        Ok(())
    }

    /// Makes it a barrier, which all later commands of the queue follow. It follows its own
    /// dependencies, and with `follows_all` the earlier commands of the queue.
    pub fn barrier(&mut self, follows_all: bool) -> Result<()> {
        self.check_no_action()?;
        (self.barrier, self.has_action) = (Some(follows_all), true);
        Ok(())
    }

    #[inline]
    pub(super) fn pin_for_task(&self) -> Result<()> {
        if matches!(self.draft.route, Route::Task) && self.side == Side::Host {
            self.required.iter().try_for_each(|accessor| accessor.pin_for_task())?;
        }
        Ok(())
    }

    /// Hands it over to a graph.
    pub(super) fn into_entry(mut self) -> Entry {
        self.capture = None;
        let Draft { mut work, mut route, module, after, .. } = self.draft;
        // A driver's graph cannot hold what a native command will do in each run.
        work.action = match std::mem::take(&mut work.action) {
            Action::Native(task) => {
                route = Route::Task;
                Action::Routine(Box::new(move |closure| task(closure, None)))
            }
            other => other,
        };
        let recorded = Recorded { work, route, module, side: self.side, accessors: self.required };
        let kind = self.barrier.map_or_else(|| recorded.kind(), |_| NodeKind::Barrier);
        let (kind, content) = match self.graph {
            Some(graph) => (NodeKind::Subgraph, Content::Subgraph(graph.schedule())),
            None => (kind, Content::Command(Arc::new(recorded))),
        };
        Entry { kind, content, after, follows_all: self.barrier == Some(true) }
    }

    /// Submits the command, or records it if its queue is recording. This never waits for another.
    pub fn submit(mut self) -> Result<Arc<Command>> {
        let Some(event) = self.run_immediately() else { return self.enqueue() };
        self.draft.recycle(self.queue);
        Ok(event)
    }

    /// The same, but it leaves an empty group behind, which is cheaper than making the next anew.
    #[inline]
    pub fn submit_and_restart(&mut self) -> Result<Arc<Command>> {
        match self.run_immediately() {
            Some(event) => Ok(event),
            None => std::mem::replace(self, Self::new(self.queue)).enqueue(),
        }
    }

    fn run_immediately(&mut self) -> Option<Arc<Command>> {
        if self.queue.is_recording() || self.capture.is_some() {
            return None;
        }
        let event = self.draft.run_immediately(self.queue, &self.required)?;
        // Every field is named, so that a new one cannot be left to leak into the next command. Those
        // that are skipped are as they began, or a kernel or a copy would not have been the action.
        let Self {
            queue: _,
            capture: _,
            draft: _,
            side: _,
            graph: _,
            barrier: _,
            locals: _,
            has_action,
            local_bytes,
            selection,
            arguments,
            required,
            owners,
        } = self;
        (*has_action, *local_bytes, *selection) = Default::default();
        arguments.clear();
        while required.pop().is_some() {}
        while owners.pop().is_some() {}
        Some(event)
    }

    #[inline]
    fn enqueue(mut self) -> Result<Arc<Command>> {
        self.pin_for_task()?;
        let queue = self.queue;
        if queue.is_recording() || self.draft.after.iter().any(|event| event.node.is_some()) {
            return replay::record(queue, self.into_entry());
        }
        self.capture = None;
        if let Some(graph) = &self.graph {
            return graph.submit(queue, self.draft);
        }
        if let Some(follows_all) = self.barrier {
            self.draft = self.draft.into_join(queue);
            if !queue.options.in_order {
                self.draft.order = Order::Barrier { follows_all };
            }
        }
        if self.required.is_empty() {
            return self.draft.submit(queue, &[], self.side);
        }
        let mut accesses = SmallVec::<[_; 4]>::new();
        self.required.iter().for_each(|accessor| accesses.push(accessor.access(self.side)));
        self.draft.submit(queue, &accesses, self.side)
    }
}
