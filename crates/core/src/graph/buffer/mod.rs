//! Buffers and their accessors.
//!
//! Three things have lifetimes of their own. A [`Buffer`] is a view: a shape over some bytes. Its
//! [`Owner`] stands for the user's interest, and writes back when the last view or host accessor
//! goes. The storage holds the memory, and lasts until the last command has ended too.

mod accessor;
mod recorded;
mod storage;
mod tracker;

pub use accessor::{AccessMode, Accessor, Target};
pub(crate) use recorded::Uses;
pub(crate) use storage::{Access, DeviceMemory, Plan, Side, Storage, bring_home};

use crate::device::backend::Backend;
use crate::device::context::Context;
use crate::device::error::{Errc, Result, ensure};
use crate::device::module::{Module, Object};
use crate::device::{Allocation, Device};
use crate::exec::Backing;
use crate::graph::command::{Command, Commands};
use crate::graph::history::Awaited;
use crate::graph::wait::Waiter;
use crate::graph::{run, submit};
use falx_base::sync::{Lock, Ordering, push_pruning};
use falx_base::{os, process};
use falx_hal::native::ImageLayout;
use std::{ffi::c_void, ops::Range, sync::Arc, sync::Weak};
use tracker::Location;

/// The host memory that a buffer is made with, by address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostData {
    /// There is none.
    #[default]
    None,
    /// The user's data. Destruction waits for the buffer's commands, and writes back.
    Borrowed(usize),
    /// The user's constant data. Destruction waits.
    Constant(usize),
    /// Storage that the buffer's owner keeps alive, with the first contents.
    Owned(usize),
    /// The same, without contents.
    Uninitialized(usize),
}

impl HostData {
    fn address(self) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Borrowed(at) | Self::Constant(at) | Self::Owned(at) | Self::Uninitialized(at) => {
                Some(at)
            }
        }
    }

    fn is_writable(self) -> bool {
        !matches!(self, Self::None | Self::Constant(_))
    }
}

/// Describes a new buffer.
#[derive(Default)]
pub struct BufferDesc {
    /// The number of elements, in SYCL's order of dimensions. Unused ones come last, and are 1.
    pub range: [usize; 3],
    /// The size of an element in bytes.
    pub element_size: usize,
    /// The alignment of an element.
    pub element_align: usize,
    /// Its host memory.
    pub host: HostData,
    /// Whether the host works in that memory even if nothing is to be written back.
    pub use_host_ptr: bool,
    /// Dropped when nothing uses the buffer's memory any more.
    pub owner: Option<Object>,
    /// Locks or unlocks the mutex that guards the host memory, given the owner.
    pub set_locked: Option<unsafe extern "C" fn(*mut c_void, bool)>,
    /// The only context that may use it.
    pub bound_context: Option<Arc<Context>>,
}

/// A box of elements in a buffer, with dimensions as in [`BufferDesc::range`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// The first element.
    pub offset: [usize; 3],
    /// The number of elements.
    pub range: [usize; 3],
}

impl Part {
    fn check_within(&self, whole: [usize; 3], what: &str) -> Result<()> {
        let Self { offset, range } = self;
        let used =
            (0..3).rfind(|&d| whole[d] != 1 || range[d] != 1 || offset[d] != 0).unwrap_or(0) + 1;
        ensure!(
            (0..3).all(|d| offset[d].checked_add(range[d]).is_some_and(|end| end <= whole[d])),
            Invalid,
            "{what} with offset {:?} and range {:?} does not fit in a buffer of range {:?}",
            &offset[..used],
            &range[..used],
            &whole[..used]
        );
        Ok(())
    }

    /// The linear index of its first element in a buffer of range `whole`.
    fn start(&self, whole: [usize; 3]) -> usize {
        (self.offset[0] * whole[1] + self.offset[1]) * whole[2] + self.offset[2]
    }
}

/// Writes a buffer's final contents: it is given the destination, the bytes and their number.
pub type WriteFinal = unsafe extern "C" fn(*mut c_void, *const c_void, usize);

/// A view of a buffer or of a sub-buffer.
pub struct Buffer {
    owner: Arc<Owner>,
    range: [usize; 3],
    element_size: usize,
}

/// The user's interest in a buffer or a sub-buffer.
pub struct Owner {
    storage: Arc<Storage>,
    bytes: Range<usize>,
    use_host_ptr: bool,
    ending: Lock<Ending>,
    /// The whole buffer, if this is a sub-buffer.
    parent: Option<Arc<Owner>>,
}

/// What is to happen when the owner goes.
#[derive(Default)]
struct Ending {
    cancelled: bool,
    destination: Destination,
}

#[derive(Default)]
enum Destination {
    #[default]
    Nowhere,
    Borrowed,
    Elsewhere(Object, WriteFinal),
    /// The user's own memory on a device.
    Adopted(&'static Device),
}

fn size_in_bytes(range: [usize; 3], element_size: usize) -> Option<usize> {
    if range.contains(&0) {
        Some(0)
    } else {
        range.into_iter().try_fold(element_size, usize::checked_mul)
    }
}

impl Buffer {
    /// Makes a buffer. Its memory is allocated when it is first needed.
    ///
    /// # Safety
    ///
    /// The host memory must have the buffer's size, and be left to the buffer for as long as its
    /// kind says. Any thread must be able to call `set_locked` with the owner.
    pub unsafe fn new(desc: BufferDesc) -> Result<Self> {
        let BufferDesc { range, element_size, use_host_ptr, host, .. } = desc;
        let size = size_in_bytes(range, element_size).filter(|&size| isize::try_from(size).is_ok()).ok_or_else(|| {
            Errc::MemoryAllocation.because(format!(
                "a buffer of range {range:?} is larger than any memory; is one of its sizes negative?"
            ))
        })?;
        let destination = if matches!(host, HostData::Borrowed(_)) {
            Destination::Borrowed
        } else {
            Destination::Nowhere
        };
        let ending = Lock::new(Ending { cancelled: false, destination });
        let owner = Owner {
            storage: Storage::new(desc, size),
            bytes: 0..size,
            use_host_ptr,
            ending,
            parent: None,
        };
        Ok(Self { owner: Arc::new(owner), range, element_size })
    }

    /// Gives a new buffer the user's memory on a device. That holds the first contents once
    /// `available` has finished, and gets the last. It comes with whether kernels can take it.
    pub(crate) fn adopt(
        &self,
        device: &'static Device,
        memory: (Allocation, bool),
        available: &Arc<Command>,
    ) {
        self.owner.storage.adopt(device, memory, available);
        self.owner.change_ending(|ending| ending.destination = Destination::Adopted(device));
    }

    /// Says that a new buffer's bytes are the pixels of an image, so that a back end's own API
    /// gets it as one.
    pub fn set_image(&self, layout: ImageLayout) -> Result<()> {
        let storage = &self.owner.storage;
        ensure!(
            layout.bytes() == storage.size && storage.image.set(layout).is_ok(),
            Invalid,
            "an image must have the size of its buffer, and a buffer holds only one"
        );
        Ok(())
    }

    /// Its memories so far that the API of `backend` can take, and which of their bytes it views.
    pub(crate) fn native_memories(
        &self,
        backend: &Backend,
    ) -> Result<(Vec<DeviceMemory>, Range<usize>)> {
        let Owner { storage, bytes, .. } = &*self.owner;
        let is_its = |memory: &DeviceMemory| std::ptr::eq(memory.device.backend, backend);
        // Kernels never work in a back end's images, so those would otherwise be missing or stale.
        if storage.image.get().is_some() && !storage.is_adopted.load(Ordering::Relaxed) {
            let read = Access {
                storage,
                bytes: bytes.clone(),
                write: false,
                discard: false,
                pinned: false,
            };
            for memory in storage.device_memories().into_iter().filter(is_its) {
                let (_hold, _, waited) = read.acquire(Side::Native(memory.device))?;
                waited.map_err(|never| never.explain())?;
            }
        }
        Ok((storage.native_memories().into_iter().filter(is_its).collect(), bytes.clone()))
    }

    /// The same for two views just when they are of one buffer, or of one sub-buffer.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.owner).addr()
    }

    /// Makes a sub-buffer, which must be contiguous.
    pub fn sub_buffer(&self, part: Part) -> Result<Self> {
        ensure!(
            !self.is_sub_buffer(),
            Invalid,
            "a sub-buffer cannot have sub-buffers; make it from the whole buffer"
        );
        part.check_within(self.range, "a sub-buffer")?;
        let outermost = part.range.iter().position(|&size| size != 1).unwrap_or(2);
        ensure!(
            part.range.contains(&0) || part.range[outermost + 1..] == self.range[outermost + 1..],
            Invalid,
            "a sub-buffer must be contiguous; use a ranged accessor for any other part"
        );
        let start = part.start(self.range) * self.element_size;
        let size = size_in_bytes(part.range, self.element_size).expect("it is within the buffer");
        let owner = Owner {
            storage: self.owner.storage.clone(),
            bytes: if size == 0 { 0..0 } else { start..start + size },
            use_host_ptr: false,
            ending: Lock::default(),
            parent: Some(self.owner.clone()),
        };
        Ok(Self { owner: Arc::new(owner), range: part.range, element_size: self.element_size })
    }

    /// Views the same bytes as other elements.
    pub fn reinterpret(&self, range: [usize; 3], element_size: usize) -> Result<Self> {
        let size = self.owner.bytes.len();
        ensure!(
            size_in_bytes(range, element_size) == Some(size),
            Invalid,
            "a buffer of {size} bytes cannot be viewed as {range:?} elements of {element_size} bytes"
        );
        Ok(Self { owner: self.owner.clone(), range, element_size })
    }

    /// Whether it is a sub-buffer, or a view of one.
    pub fn is_sub_buffer(&self) -> bool {
        self.owner.parent.is_some()
    }

    /// The owner that it was made with.
    pub fn owner_object(&self) -> Option<&Object> {
        self.owner.storage.owner.as_ref()
    }

    /// Replaces where the contents go in the end.
    ///
    /// # Safety
    ///
    /// Any thread must be able to call the function with the object and the buffer's bytes.
    pub unsafe fn set_final_data(&self, destination: Option<(Object, WriteFinal)>) {
        if destination.as_ref().is_some_and(|(to, _)| to.module().is_some()) {
            push_pruning(&mut CALLING_BACK.lock(), Arc::downgrade(&self.owner), |old| {
                old.strong_count() > 0
            });
        }
        let destination = destination
            .map_or(Destination::Nowhere, |(to, write)| Destination::Elsewhere(to, write));
        self.owner.change_ending(|ending| ending.destination = destination);
    }

    /// The same for plain memory. That needs no code of the caller's, so it still gets the contents
    /// once `caller`, an address in the caller's `module`, has been unloaded, unless it goes too.
    ///
    /// # Safety
    ///
    /// The memory must have the buffer's size, and outlive the buffer.
    pub unsafe fn set_final_address(
        &self,
        address: *mut c_void,
        (module, caller): (Option<Module>, usize),
    ) {
        unsafe extern "C" fn copy(to: *mut c_void, contents: *const c_void, size: usize) {
            // SAFETY: both have this size. They may be the very same memory.
            unsafe { to.cast::<u8>().copy_from(contents.cast(), size) };
        }
        let module = module.filter(|_| os::are_in_same_file(address.addr(), caller));
        // SAFETY: the caller promises the memory, and there is nothing to destroy.
        unsafe { self.set_final_data(Some((Object::new(address, None, module), copy))) };
    }

    /// Turns writing back on or off.
    pub fn set_write_back(&self, write_back: bool) {
        self.owner.change_ending(|ending| ending.cancelled = !write_back);
    }
}

impl Owner {
    /// Whether its contents, or those of the whole buffer, go somewhere in the end.
    fn has_write_back(&self) -> bool {
        let goes_somewhere = |ending: &Ending| {
            !ending.cancelled
                && matches!(ending.destination, Destination::Borrowed | Destination::Elsewhere(..))
        };
        let own = goes_somewhere(&self.ending.lock());
        own || self.parent.as_ref().is_some_and(|parent| parent.has_write_back())
    }

    fn change_ending(&self, change: impl FnOnce(&mut Ending)) {
        let mut state = self.storage.state.lock();
        let mut ending = self.ending.lock();
        change(&mut ending);
        // Data that is not to be written back is left as it was, if it is not too late for that.
        if self.parent.is_none() && matches!(self.storage.host, HostData::Borrowed(_)) {
            state.in_place = self.use_host_ptr
                || !ending.cancelled && matches!(ending.destination, Destination::Borrowed);
        }
    }
}

/// The owners whose final data has been given with code or memory of a module.
static CALLING_BACK: Lock<Vec<Weak<Owner>>> = Lock::new(Vec::new());

/// Writes back now the buffers that could not once `module` has gone.
pub(crate) fn write_back_through(module: Module) {
    let owners: Vec<_> = CALLING_BACK.lock().iter().filter_map(Weak::upgrade).collect();
    for owner in owners {
        let mut ending = owner.ending.lock();
        if ending.cancelled
            || !matches!(&ending.destination, Destination::Elsewhere(to, _) if to.module() == Some(module))
        {
            continue;
        }
        let destination = std::mem::take(&mut ending.destination);
        drop(ending);
        let users: Vec<_> = owner.storage.state.lock().tracker.users(&owner.bytes).collect();
        if Waiter::draining().wait_all(&users).is_ok() {
            end(&owner.storage, owner.bytes.clone(), destination);
        } else if !process::is_exiting() {
            os::warn(format_args!(
                "a buffer is not written back: a host_accessor held it while the library that set \
                 its final data was unloaded"
            ));
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let Ending { cancelled, destination } = std::mem::take(self.ending.get_mut());
        let destination = if cancelled { Destination::Nowhere } else { destination };
        let borrows = self.parent.is_none()
            && matches!(self.storage.host, HostData::Borrowed(_) | HostData::Constant(_));
        if !borrows && matches!(destination, Destination::Nowhere) {
            return;
        }
        let (storage, bytes) = (self.storage.clone(), self.bytes.clone());
        match run::retiring_command() {
            // A closure held the last reference, and its own command may be among those to wait for.
            Some(command) => submit::follow_up(&command, move || end(&storage, bytes, destination)),
            None => end(&storage, bytes, destination),
        }
    }
}

/// Waits for the commands that use `bytes`, and sends their contents to `destination`.
fn end(storage: &Arc<Storage>, bytes: Range<usize>, destination: Destination) {
    let (users, needed) = {
        let state = storage.state.lock();
        let in_place = || state.tracker.is_current(&bytes, |at| at == Location::User);
        let needed = match destination {
            Destination::Nowhere => false,
            Destination::Borrowed => !in_place(),
            Destination::Elsewhere(..) => state.written,
            Destination::Adopted(_) => true,
        };
        (state.tracker.users(&bytes).collect::<Commands>(), needed)
    };
    let access =
        Access { storage, bytes: bytes.clone(), write: false, discard: false, pinned: false };
    let wait_for_users = || {
        let awaited = Awaited::buffer(&Access { write: true, ..access.clone() });
        let mut waiter = Waiter::new();
        users.iter().for_each(|user| _ = waiter.wait(user));
        awaited.waited("a buffer");
    };

    let write_back = || {
        let side = match destination {
            Destination::Borrowed => Side::User,
            Destination::Adopted(device) => Side::Native(device),
            _ => Side::Host,
        };
        // A download that is asked for first can follow its kernel in the stream.
        let acquired = access.acquire(side);
        wait_for_users();
        let (_hold, address, waited) = acquired?;
        if let (Ok(()), Destination::Elsewhere(to, write)) = (waited, &destination) {
            // SAFETY: `set_final_data` requires this, and the hold keeps the bytes current.
            to.with(|to| unsafe {
                write(to, std::ptr::with_exposed_provenance(address), bytes.len())
            });
        }
        Ok(())
    };
    let outcome = if needed {
        write_back()
    } else {
        wait_for_users();
        if matches!(destination, Destination::Borrowed) { storage.check_intact() } else { Ok(()) }
    };
    if let Err(error) = outcome
        && !process::is_exiting()
    {
        let error = error.during(format_args!("cannot write a buffer back"));
        let sink = storage.state.lock().sink.upgrade();
        match sink {
            Some(sink) => sink.report(error),
            None => os::warn(format_args!("{error}")),
        }
    }
}
