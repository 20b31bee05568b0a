//! A CUDA stream.

mod chain;
mod graph;

use crate::event::{CudaEvent, Events, Tail, Timing};
use crate::fill::{self, Axis, Memset};
use crate::sys::{self, Address, Api, Copy2D, Copy2DSide, Failure, code};
use crate::{context::Context, program::Call, program::Function};
use chain::Chain;
use falx_hal::{Error, ErrorKind, Event, KernelLaunch, Priority, Region, Result, Stream, Strided};
use graph::Graph;
use std::collections::btree_map::{BTreeMap, Entry};
use std::{any::Any, sync::Arc};

type Status = std::result::Result<(), Failure>;

/// Making a chain takes about as long as it saves on this many launches.
const LAUNCHES_FOR_A_CHAIN: usize = 192;

pub struct CudaStream {
    context: Arc<Context>,
    events: Arc<Events>,
    pub handle: sys::Stream,
    /// Whether the handle is the user's, and so is not destroyed.
    is_borrowed: bool,
    is_capturing: bool,

    /// One for each number of launches that have been started together, and for whether they overlap.
    chains: BTreeMap<(usize, bool), Chain>,
    /// For each other kind, the launches that have come so since the last of those was made.
    misses: BTreeMap<(usize, bool), usize>,
}

impl CudaStream {
    pub fn new(context: Arc<Context>, events: Arc<Events>, priority: Priority) -> Result<Self> {
        // The default is also the lowest, and the driver clamps a number to the GPU's range.
        let priority = if priority == Priority::High { -100 } else { 0 };
        let mut handle = sys::Stream::default();
        // SAFETY: the pointer is to a local.
        context.call(|api| unsafe {
            api.cuStreamCreateWithPriority(&mut handle, sys::STREAM_NON_BLOCKING, priority)
        })?;
        let mut stream = Self::borrowed(context, events, handle);
        stream.is_borrowed = false;
        Ok(stream)
    }

    /// Works in a stream of the user's, which must be in `context` and outlive this.
    pub fn borrowed(context: Arc<Context>, events: Arc<Events>, handle: sys::Stream) -> Self {
        let (is_capturing, chains, misses) = Default::default();
        Self { context, events, handle, is_borrowed: true, is_capturing, chains, misses }
    }

    fn call<'a>(&self, launch: &KernelLaunch<'a>) -> Result<Call<'a>> {
        let function = (launch.program as &dyn Any).downcast_ref::<Function>();
        let function = function.ok_or_else(|| foreign("the kernel"))?;

        function.call(launch)
    }

    fn record_with(&self, timing: Timing) -> Result<Box<dyn Event>> {
        let event = CudaEvent::record(self.events.clone(), self.handle, timing);
        if event.is_err() {
            // Nothing else could tell when the memory that earlier operations use may be freed.
            // SAFETY: the stream is alive.
            self.context.call(|api| unsafe { api.cuStreamSynchronize(self.handle) })?;
        }
        Ok(Box::new(event?))
    }

    /// Gives a hint about memory, which the driver refuses where it would have no effect. A
    /// graph cannot hold one.
    fn hint(&self, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        if self.is_capturing {
            return Ok(());
        }
        match self.context.call(call) {
            Err(error) if error.kind == ErrorKind::Lost => Err(error),
            _ => Ok(()),
        }
    }

    /// Copies `rows` rows, given the address and the pitch of each side.
    unsafe fn copy_rows(
        &self,
        api: &Api,
        [(target, target_pitch), (source, source_pitch)]: [(Address, usize); 2],
        row_bytes: usize,
        rows: usize,
    ) -> Status {
        // SAFETY: the caller vouches for the rows.
        unsafe {
            if rows == 1 || [target_pitch, source_pitch] == [row_bytes; 2] {
                return api.cuMemcpyAsync(target, source, row_bytes * rows, self.handle);
            }
            let copy = Copy2D {
                source: Copy2DSide::unified(source, source_pitch),
                target: Copy2DSide::unified(target, target_pitch),
                row_bytes,
                rows,
            };
            match api.cuMemcpy2DAsync_v2(&copy, self.handle) {
                // The driver may refuse any pitch that it did not choose itself.
                Err(Failure { code: code::INVALID_VALUE, .. }) => (0..rows).try_for_each(|row| {
                    let (to, from) = (target + row * target_pitch, source + row * source_pitch);
                    api.cuMemcpyAsync(to, from, row_bytes, self.handle)
                }),
                status => status,
            }
        }
    }

    unsafe fn memset(&self, api: &Api, Memset { target, value, width, rows }: Memset) -> Status {
        let (Axis { count, pitch }, stream) = (rows, self.handle);
        let word = value.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        // SAFETY: the caller vouches for the rows, which are aligned for the value.
        unsafe {
            match (value.len(), count) {
                (1, 1) => api.cuMemsetD8Async(target, word as u8, width, stream),
                (2, 1) => api.cuMemsetD16Async(target, word as u16, width, stream),
                (_, 1) => api.cuMemsetD32Async(target, word, width, stream),
                (1, _) => api.cuMemsetD2D8Async(target, pitch, word as u8, width, count, stream),
                (2, _) => api.cuMemsetD2D16Async(target, pitch, word as u16, width, count, stream),
                (_, _) => api.cuMemsetD2D32Async(target, pitch, word, width, count, stream),
            }
        }
    }
}

fn foreign(what: &str) -> Error {
    Error::new(ErrorKind::Invalid, format!("{what} belongs to another back end than CUDA"))
}

fn address_of(place: Strided<'_>) -> Result<Address> {
    place.start.address().ok_or_else(|| foreign("the memory"))
}

impl Stream for CudaStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        let mut call = self.call(&launch)?;
        // In a graph, what it follows need not be a kernel.
        call.overlap.take_if(|_| self.is_capturing);
        // SAFETY: the caller keeps the same contract.
        unsafe { call.launch(self.handle) }
    }

    unsafe fn launch_together(&mut self, launches: &[KernelLaunch<'_>]) -> bool {
        let plain = |launch| self.call(launch).ok().filter(|call| call.opt_in.is_none());
        let Some(calls) = launches.iter().map(plain).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let overlap = calls.iter().map(|call| call.overlap).reduce(Option::and).flatten();
        let kind = (calls.len(), overlap.is_some());
        if !self.chains.contains_key(&kind) {
            let misses = self.misses.entry(kind).or_default();
            *misses += launches.len();
            if *misses < LAUNCHES_FOR_A_CHAIN {
                return false;
            }
            self.misses.clear();
        }
        // SAFETY: the caller keeps the same contract, and the context is current.
        let launched = self.context.call(|api| unsafe {
            let chain = match self.chains.entry(kind) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Chain::new(api, &calls, overlap)?),
            };
            chain.launch(api, &calls, self.handle)
        });
        launched.is_ok()
    }

    unsafe fn copy(&mut self, target: Strided, source: Strided, region: Region) -> Result<()> {
        let (to, from) = (address_of(target)?, address_of(source)?);
        let Region { row_bytes, rows, slices } = region;
        let sides = [target, source];
        let mut inner = (rows, sides.map(|side| side.row_pitch));
        let mut outer = (slices, sides.map(|side| side.slice_pitch));
        if slices > 1 && inner.1.map(|pitch| pitch * rows) == outer.1 {
            (inner.0, outer.0) = (rows * slices, 1);
        } else if slices > rows {
            std::mem::swap(&mut inner, &mut outer);
        }
        self.context.call(|api| {
            (0..outer.0).try_for_each(|index| {
                let (to, from) = (to + index * outer.1[0], from + index * outer.1[1]);
                let sides = [(to, inner.1[0]), (from, inner.1[1])];
                // SAFETY: these rows are in the region, for which the caller vouches.
                unsafe { self.copy_rows(api, sides, row_bytes, inner.0) }
            })
        })
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        let address = address_of(target)?;
        let rows = Axis { count: region.rows, pitch: target.row_pitch };
        let slices = Axis { count: region.slices, pitch: target.slice_pitch };
        self.context.call(|api| {
            // SAFETY: each memset is in the region, for which the caller vouches.
            let memset = |memset: Memset<'_>| unsafe { self.memset(api, memset) };
            fill::fill(address, pattern, region.row_bytes, [rows, slices], memset)
        })
    }

    unsafe fn prefetch(&mut self, address: usize, bytes: usize) -> Result<()> {
        let device = self.context.device;
        // SAFETY: the driver checks the range.
        self.hint(|api| unsafe { api.cuMemPrefetchAsync(address, bytes, device, self.handle) })
    }

    unsafe fn advise(&mut self, address: usize, bytes: usize, advice: i32) -> Result<()> {
        if !sys::MEMORY_ADVICE.contains(&advice) {
            return Ok(());
        }
        // SAFETY: the driver checks the range.
        self.hint(|api| unsafe { api.cuMemAdvise(address, bytes, advice, self.context.device) })
    }

    fn record(&mut self, timed: bool) -> Result<Box<dyn Event>> {
        self.record_with(if timed { Timing::HostClock } else { Timing::None })
    }

    fn record_lap(&mut self) -> Result<Box<dyn Event>> {
        self.record_with(Timing::Lap)
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<CudaEvent>();
        let event = event.ok_or_else(|| foreign("the event"))?.handle;
        // SAFETY: both are alive, and the wait does not depend on the event staying so.
        self.context.call(|api| unsafe { api.cuStreamWaitEvent(self.handle, event, 0) })
    }

    fn tail(&mut self) -> Option<Box<dyn Event>> {
        Some(Box::new(Tail { context: self.context.clone(), stream: self.handle }))
    }

    unsafe fn capture(
        &mut self,
        predecessors: &[Vec<usize>],
        enqueue: &mut dyn FnMut(usize, &mut dyn Stream) -> Result<()>,
    ) -> Result<Option<Box<dyn Any + Send + Sync>>> {
        let (context, handle) = (self.context.clone(), self.handle);
        self.is_capturing = true;
        let graph = Graph::capture(context, handle, predecessors, |node| enqueue(node, self));
        self.is_capturing = false;
        Ok(Some(Box::new(graph?)))
    }

    unsafe fn replay(&mut self, graph: &dyn Any) -> Result<()> {
        let graph = graph.downcast_ref::<Graph>().ok_or_else(|| foreign("the graph"))?;

        // SAFETY: the caller keeps the same contract.
        unsafe { graph.launch(self.handle) }
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if !self.is_borrowed {
            // SAFETY: nothing uses the handle again. The driver lets queued work finish.
            let _ = self.context.call(|api| unsafe { api.cuStreamDestroy_v2(self.handle) });
        }
    }
}
