//! A buffer's memories, and the transfers between them.

mod plan;

pub use plan::Plan;

use super::tracker::{Location, Tracker, Transfer, User};
use super::{BufferDesc, HostData};
use crate::device::backend::Backend;
use crate::device::backend::Owned;
use crate::device::context::Context;
use crate::device::error::{Errc, Error, Result};
use crate::device::module::Object;
use crate::device::pool::Pooled;
use crate::device::{Allocation, Device, MIN_ALIGN};
use crate::exec::stream::{self, ShortCopy};
use crate::exec::{Action, Backing, Bound, Work};
use crate::graph::command::{Command, Commands, Record, Route};
use crate::graph::sink::ErrorSink;
use crate::graph::wait::Waiter;
use crate::graph::{run, submit};
use falx_base::sync::Lock;
use falx_base::{rank, sync::push_pruning};
use falx_hal::{HostMemory, MemoryKind, native::ImageLayout};
use smallvec::smallvec;
use std::sync::{Arc, OnceLock, Weak};
use std::{ffi::c_void, ops::Range};

impl User for Arc<Command> {
    fn is_finished(&self) -> bool {
        Command::is_finished(self)
    }
}

/// The memories of a buffer and all its views. Commands keep it alive, so the last one frees it.
pub struct Storage {
    pub(super) size: usize,
    align: usize,
    pub(super) host: HostData,
    set_locked: Option<unsafe extern "C" fn(*mut c_void, bool)>,
    pub(super) bound_context: Option<Arc<Context>>,
    /// Whether it wraps memory that the user got from a back end.
    pub(super) is_adopted: falx_base::sync::AtomicBool,
    /// Set if its bytes are the pixels of an image.
    pub(super) image: OnceLock<ImageLayout>,
    /// Why its contents are lost.
    damage: OnceLock<String>,
    pub(super) state: Lock<State, { rank::BUFFER }>,
    pub(super) owner: Option<Object>,
}

pub(super) struct State {
    pub tracker: Tracker<Arc<Command>>,
    /// Where the host writes. It is chosen as late as can be, and then never changes.
    home: Option<Location>,
    /// Whether the user's memory may become the home, so that nothing is copied.
    pub in_place: bool,
    own: Option<HostMemory>,
    devices: Vec<DeviceMemory>,
    /// Whether anything could have written to it.
    pub written: bool,
    /// Where to report a write-back from a device that fails.
    pub sink: Weak<ErrorSink>,
    /// The recordings that have used it. Each is alive until it ends.
    pub recordings: Vec<Weak<()>>,
}

/// One of a buffer's memories on a device.
#[derive(Clone)]
pub struct DeviceMemory {
    pub device: &'static Device,
    pub allocation: Arc<Pooled>,
    /// False for a back end's image, and for some memory of the user's.
    pub suits_kernels: bool,
}

/// Where a command's accesses take place.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    /// On the host, in the user's own memory if there is any that may be written.
    User,
    Device(&'static Device),
    /// On a device, in the user's own memory there if the buffer was made from any, and in one of
    /// the back end's images if it is an image.
    Native(&'static Device),
}

impl Side {
    /// Where the kernels of `device` find their data.
    pub fn of(device: &'static Device) -> Self {
        if device.info.uses_host_memory { Self::Host } else { Self::Device(device) }
    }
}

/// One use of a buffer by a command.
#[derive(Clone)]
pub struct Access<'a> {
    pub storage: &'a Arc<Storage>,
    pub bytes: Range<usize>,
    pub write: bool,
    /// Whether the old contents are not needed.
    pub discard: bool,
    /// Whether the address of the home has already been given out for it.
    pub pinned: bool,
}

impl Storage {
    pub(super) fn new(desc: BufferDesc, size: usize) -> Arc<Self> {
        let has_contents = !matches!(desc.host, HostData::None | HostData::Uninitialized(_));
        let state = State {
            tracker: Tracker::new(size, has_contents.then_some(Location::User)),
            home: None,
            in_place: true,
            own: None,
            devices: Vec::new(),
            written: false,
            sink: Weak::new(),
            recordings: Vec::new(),
        };
        Arc::new(Self {
            size,
            align: desc.element_align.max(MIN_ALIGN),
            host: desc.host,
            set_locked: desc.set_locked,
            bound_context: desc.bound_context,
            is_adopted: false.into(),
            image: OnceLock::new(),
            damage: OnceLock::new(),
            state: Lock::new(state),
            owner: desc.owner,
        })
    }

    pub(super) fn adopt(
        self: &Arc<Self>,
        device: &'static Device,
        (memory, suits_kernels): (Allocation, bool),
        available: &Arc<Command>,
    ) {
        let mut state = self.state.lock();
        let allocation = Arc::new(Pooled::foreign(memory));
        state.devices.push(DeviceMemory { device, allocation, suits_kernels });
        self.is_adopted.store(true, falx_base::sync::Ordering::Relaxed);
        state.tracker.access(
            &(0..self.size),
            Location::Device(0),
            true,
            available,
            &mut Vec::new(),
        );
        self.note_device_memory();
    }

    fn note_device_memory(self: &Arc<Self>) {
        push_pruning(&mut ON_DEVICES.lock(), Arc::downgrade(self), |old| old.strong_count() > 0);
    }

    /// Those of its memories that a back end's own API can take: of an image, only images.
    pub(super) fn native_memories(&self) -> Vec<DeviceMemory> {
        let mut memories = self.device_memories();
        memories.retain(|memory| self.image.get().is_none() || !memory.suits_kernels);
        memories
    }

    pub(super) fn device_memories(&self) -> Vec<DeviceMemory> {
        self.state.lock().devices.clone()
    }

    /// Whether the user works in the host memory between commands, under a mutex.
    pub fn is_shared_with_user(&self) -> bool {
        self.set_locked.is_some() && matches!(self.host, HostData::Borrowed(_))
    }

    /// The address of the home, which is chosen now if need be.
    pub(super) fn pin(self: &Arc<Self>) -> Result<usize> {
        let mut state = self.state.lock();
        let home = self.home(&mut state)?;
        Ok(self.bind(&state, home, 0).position)
    }

    fn home(&self, state: &mut State) -> Result<Location> {
        if state.home.is_none() {
            let in_place = state.in_place && self.host.is_writable() && !self.is_shared_with_user();
            if !in_place {
                state.own = Some(HostMemory::new(self.size, self.align)?);
            }
            state.home = Some(if in_place { Location::User } else { Location::Own });
        }
        Ok(state.home.expect("it has just been chosen"))
    }

    /// Chooses, and allocates, the one memory in which all of a command's `accesses` take place.
    fn locate<'a>(
        self: &Arc<Self>,
        state: &mut State,
        mut accesses: impl Iterator<Item = &'a Access<'a>>,
        side: Side,
    ) -> Result<Location> {
        let device = match side {
            Side::Device(device) | Side::Native(device) => device,
            Side::User if self.host.is_writable() => return Ok(Location::User),
            Side::Host | Side::User => {
                // Data that is only read needs no copy, even if it must not be written in place.
                let readable = state.home.is_none()
                    && self.set_locked.is_none()
                    && self.host.address().is_some();
                let in_users = |access: &Access<'_>| {
                    !access.write
                        && !access.pinned
                        && state.tracker.is_current(&access.bytes, |at| at == Location::User)
                };
                return if readable && accesses.all(in_users) {
                    Ok(Location::User)
                } else {
                    self.home(state)
                };
            }
        };
        let is_native = side == Side::Native(device);
        if let Some(layout) = self.image.get().filter(|_| is_native) {
            let is_image = |memory: &DeviceMemory| !memory.suits_kernels;
            let make = || {
                let memory = device.native(|native| native.image(layout))?;
                let allocation = Allocation { address: None, memory: Owned::new(device, memory) };
                Ok((Pooled::foreign(allocation), false))
            };
            match self.on_device(state, device, is_image, make) {
                // That is an error only if the task asks for the image.
                Err(error) if error.code() == Errc::FeatureNotSupported => {}
                located => return located,
            }
        }
        let make = || Ok((Pooled::new(device, MemoryKind::Buffer, self.size, self.align)?, true));
        self.on_device(state, device, |memory| is_native || memory.suits_kernels, make)
    }

    /// The first memory on `device` that `fits`. Without one, `make` gives a new one, and says
    /// whether kernels can take that.
    fn on_device(
        self: &Arc<Self>,
        state: &mut State,
        device: &'static Device,
        fits: impl Fn(&DeviceMemory) -> bool,
        make: impl FnOnce() -> Result<(Pooled, bool)>,
    ) -> Result<Location> {
        let found = state.devices.iter().position(|memory| memory.device == device && fits(memory));
        if let Some(index) = found {
            return Ok(Location::Device(index));
        }
        let (allocation, suits_kernels) = make()?;
        if !state.devices.is_empty() {
            self.home(state)?;
        }
        state.devices.push(DeviceMemory {
            device,
            allocation: Arc::new(allocation),
            suits_kernels,
        });
        self.note_device_memory();
        Ok(Location::Device(state.devices.len() - 1))
    }

    fn host_address(&self, state: &State, location: Location) -> Option<usize> {
        match location {
            Location::User => self.host.address(),
            _ => state.own.as_ref().map(|own| own.as_ptr().expose_provenance()),
        }
    }

    fn bind(self: &Arc<Self>, state: &State, location: Location, offset: usize) -> Bound {
        let (device_memory, base) = match location {
            Location::User | Location::Own => (None, self.host_address(state, location)),
            Location::Device(index) => (Some(state.devices[index].allocation.clone()), Some(0)),
        };
        let position = base.expect("a location is allocated before it is used") + offset;
        Bound {
            storage: self.clone(),
            is_users: location == Location::User,
            device_memory,
            position,
        }
    }

    /// Starts the transfers that make `bytes` current at `to`, for a command that takes `route`.
    fn fetch(
        self: &Arc<Self>,
        state: &mut State,
        bytes: &Range<usize>,
        (to, route): (Location, Route),
        ready: &mut Commands,
    ) {
        if state.tracker.is_current(bytes, |at| at == to) {
            return;
        }
        let mut tracker = std::mem::replace(&mut state.tracker, Tracker::new(0, None));
        tracker.fetch(bytes, to, state.home, |Transfer { bytes, from, to, after }| {
            let device = [from, to].into_iter().find_map(|location| match location {
                Location::Device(index) => Some(state.devices[index].device),
                _ => None,
            });
            let mut work = Work::new(Action::Transfer(bytes.len()));
            work.buffers =
                smallvec![self.bind(state, to, bytes.start), self.bind(state, from, bytes.start)];
            let in_stream = device
                .filter(|_| self.set_locked.is_none())
                .and_then(|device| in_stream(device, &mut work, after.as_ref(), route));
            let record = in_stream.unwrap_or_else(|| Record::of_transfer(Route::Blocking(device)));
            let command = Command::new(record);
            submit::link(&command, work, after.into_iter().collect());
            submit::arm(&command, ready);
            command
        });
        state.tracker = tracker;
    }

    /// Copies what is current only on devices to the host, as far as that can be done.
    fn bring_home(self: &Arc<Self>) {
        let (all, mut ready) = (0..self.size, Commands::new());
        let transfers: Commands = {
            let mut state = self.state.lock();
            if state.tracker.is_current(&all, Location::is_host) {
                return;
            }
            let Ok(home) = self.home(&mut state) else { return };
            self.fetch(&mut state, &all, (home, Route::Inline), &mut ready);
            state.tracker.users(&all).filter(|user| user.moves_plain_memory()).collect()
        };
        run::dispatch(ready);
        let mut waiter = Waiter::draining();
        transfers.iter().for_each(|transfer| _ = waiter.wait(transfer));
    }
}

/// Has a stream of `device` take a transfer, if that is short. An upload goes where the command that needs
/// it can follow, which takes `route`, and a download behind the `producer` of its bytes.
fn in_stream(
    device: &'static Device,
    work: &mut Work,
    producer: Option<&Arc<Command>>,
    route: Route,
) -> Option<Record> {
    let (Action::Transfer(bytes), [to, from]) = (&work.action, &work.buffers[..]) else {
        unreachable!("it is a transfer")
    };
    let ends = [to.place(0).address()?, from.place(0).address()?];
    let is_upload = to.device_memory.is_some();
    let (executor, copy) = match route {
        Route::Executor(executor) if is_upload && executor.device() == device => {
            (executor, ShortCopy::upload(device, ends, *bytes)?)
        }
        _ if is_upload => return None,
        _ => (stream::ending_with(producer?)? as _, ShortCopy::download(device, ends, *bytes)?),
    };
    work.short_copy = Some(copy);
    let mut record = Record::of_transfer(Route::Executor(executor));
    (record.state.may_overlap, record.state.ends_on_host) = (is_upload, work.ends_on_host());
    Some(record)
}

impl Backing for Storage {
    fn check_intact(&self) -> Result<()> {
        self.damage.get().map_or(Ok(()), |why| {
            Err(Errc::Runtime.because(format!(
                "a buffer's contents were lost on their way between memories: {why}"
            )))
        })
    }

    fn damage(&self, error: &Error) {
        self.damage.get_or_init(|| error.message().to_owned());
    }

    fn set_locked(&self, locked: bool) {
        if let Some((set_locked, owner)) = self.set_locked.zip(self.owner.as_ref()) {
            // SAFETY: `Buffer::new` requires this of the callback.
            owner.with(|owner| unsafe { set_locked(owner, locked) });
        }
    }
}

/// The buffers that have memory on a device.
static ON_DEVICES: Lock<Vec<Weak<Storage>>> = Lock::new(Vec::new());

/// Copies to the host what is current only on the devices of a back end that is about to close.
pub(crate) fn bring_home(backend: &Backend) {
    let all: Vec<_> = ON_DEVICES.lock().iter().filter_map(Weak::upgrade).collect();
    let uses_backend = |storage: &&Arc<Storage>| {
        storage.device_memories().iter().any(|memory| std::ptr::eq(memory.device.backend, backend))
    };
    all.iter().filter(uses_backend).for_each(Storage::bring_home);
}
