//! The runtime's copy of a kernel's or a host task's closure.
//!
//! A closure is opaque, but its accessors announce themselves while it is copy-constructed. That
//! tells the runtime where to write each buffer's address, once it knows where the command runs.

use crate::device::error::Result;
use crate::device::module::{Module, Object};
use crate::exec::Bound;
use falx_hal::HostMemory;
use smallvec::SmallVec;
use std::{cell::Cell, ffi::c_void, mem::MaybeUninit, ptr::NonNull, sync::Arc};

/// The size and the alignment of the storage that passes from one closure to the next.
const SMALL: (usize, usize) = (256, 16);

/// A closure in the runtime's storage.
pub struct Closure {
    /// Destroys it, before the storage goes.
    object: Option<Object>,
    storage: HostMemory,
    size: usize,
    patches: SmallVec<[(u32, u32); 4]>,
}

impl Closure {
    /// Makes storage for one, from `spare` if it fits there.
    #[inline]
    pub fn new(size: usize, align: usize, spare: &mut Option<HostMemory>) -> Result<Self> {
        let room = size.saturating_add(2 * size_of::<u64>());
        let storage = match spare.take_if(|_| room <= SMALL.0 && align <= SMALL.1) {
            Some(storage) => storage,
            None => HostMemory::new(room.max(SMALL.0), align.max(SMALL.1))?,
        };
        Ok(Self { object: None, storage, size, patches: SmallVec::new() })
    }

    /// Puts a word after the object, at most twice.
    pub fn append(&mut self, word: u64) {
        // SAFETY: `new` has left room for two.
        unsafe { self.as_ptr().add(self.size).cast::<u64>().write_unaligned(word) };
        self.size += size_of::<u64>();
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.storage.as_ptr()
    }

    pub fn bytes(&self) -> &[MaybeUninit<u8>] {
        // SAFETY: the storage has this size.
        unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), self.size) }
    }

    /// Notes that the storage holds an object, which any thread may `destroy` while `module` stays.
    pub unsafe fn constructed(
        &mut self,
        destroy: Option<unsafe extern "C" fn(*mut c_void)>,
        module: Option<Module>,
    ) {
        // SAFETY: the caller promises this. No closure is dropped under a lock, so the call is
        // never put off until the storage has gone.
        self.object = Some(unsafe { Object::new(self.as_ptr().cast(), destroy, module) });
    }

    pub fn take_object(&mut self) -> Option<Object> {
        self.object.take()
    }

    pub fn destroy(&mut self) {
        self.object = None;
    }

    /// Its storage, if that is small enough to keep.
    #[inline]
    pub fn into_spare(self) -> Option<HostMemory> {
        (self.size <= SMALL.0).then_some(self.storage)
    }

    /// The offset of each accessor, with the index of the buffer whose address belongs there.
    pub fn patches(&self) -> impl Iterator<Item = (usize, usize)> {
        self.patches.iter().map(|&(offset, buffer)| (offset as usize, buffer as usize))
    }

    pub fn patch(&mut self, buffers: &[Bound]) {
        for (offset, buffer) in self.patches() {
            self.write_address(offset, buffers[buffer].place(0).address().unwrap_or(0));
        }
    }

    pub fn patch_buffer(&mut self, buffer: usize, address: usize) {
        for (offset, _) in self.patches().filter(|patch| patch.1 == buffer) {
            self.write_address(offset, address);
        }
    }

    fn write_address(&self, offset: usize, address: usize) {
        // SAFETY: `note_accessor` has checked that the field is inside the closure.
        unsafe { self.as_ptr().add(offset).cast::<usize>().write_unaligned(address) };
    }
}

/// What has announced itself in a closure.
#[derive(Default)]
struct Announced {
    start: usize,
    size: usize,
    /// The offset of each accessor's data pointer, and the address of the accessor.
    accessors: Vec<(u32, usize)>,
    has_local_accessor: bool,
}

/// What a closure has turned out to hold.
#[derive(Clone, Copy)]
pub struct Contents {
    /// Whether it has an accessor that its command does not require.
    pub has_stray_accessor: bool,
    pub has_local_accessor: bool,
}

thread_local! {
    static CAPTURING: Cell<Option<NonNull<Announced>>> = const { Cell::new(None) };
}

/// Where a capture takes its notes. It passes from one command to the next.
pub struct Listener(NonNull<Announced>);

// SAFETY: it owns its notes.
unsafe impl Send for Listener {}

impl Default for Listener {
    fn default() -> Self {
        Self(NonNull::from(Box::leak(Box::default())))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // SAFETY: `default` leaked the box, and no thread points to it outside a capture.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// Makes a thread point to its outer capture again when it is dropped.
struct Listening(Option<NonNull<Announced>>);

impl Drop for Listening {
    fn drop(&mut self) {
        CAPTURING.set(self.0);
    }
}

/// Listens while this thread constructs a closure.
pub struct Capture {
    listening: Listening,
    listener: Listener,
}

impl Capture {
    pub fn begin(closure: &Closure, mut listener: Listener) -> Self {
        // SAFETY: it owns the notes.
        let notes = unsafe { listener.0.as_mut() };
        (notes.start, notes.size) = (closure.as_ptr().addr(), closure.size);
        notes.accessors.clear();
        notes.has_local_accessor = false;
        Self { listening: Listening(CAPTURING.replace(Some(listener.0))), listener }
    }

    /// Tells `closure` where the addresses of the `required` accessors belong.
    pub fn end<A>(self, closure: &mut Closure, required: &[Arc<A>]) -> (Contents, Listener) {
        drop(self.listening);
        // SAFETY: it owns the notes, and the thread no longer points to them.
        let Announced { accessors, has_local_accessor, .. } = unsafe { self.listener.0.as_ref() };
        for &(offset, accessor) in accessors {
            if let Some(index) = required.iter().position(|own| Arc::as_ptr(own).addr() == accessor)
            {
                closure.patches.push((offset, index as u32));
            }
        }
        let has_stray_accessor = closure.patches.len() != accessors.len();
        (Contents { has_stray_accessor, has_local_accessor: *has_local_accessor }, self.listener)
    }
}

fn note(address: usize, size: usize, add: impl FnOnce(&mut Announced, u32)) {
    // SAFETY: a capture unregisters its notes before they can be freed.
    if let Some(notes) = CAPTURING.get().map(|mut notes| unsafe { notes.as_mut() })
        && let Some(offset) = address.checked_sub(notes.start)
        && offset.saturating_add(size) <= notes.size
        && let Ok(offset) = offset.try_into()
    {
        add(notes, offset);
    }
}

/// Announces a copy of an accessor, whose data pointer is at `field`.
pub fn note_accessor(accessor: usize, field: usize) {
    note(field, size_of::<usize>(), |contents, offset| contents.accessors.push((offset, accessor)));
}

/// Announces a copy of a local accessor.
pub fn note_local_accessor(address: usize) {
    note(address, 1, |contents, _| contents.has_local_accessor = true);
}
