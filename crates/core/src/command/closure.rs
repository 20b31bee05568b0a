//! The runtime's copy of a kernel's or a host task's closure.
//!
//! A closure is opaque, but its accessors announce themselves while it is copy-constructed. That
//! tells the runtime where to write each buffer's address, once it knows where the command runs.

use crate::buffer::{Accessor, Bound};
use crate::{Module, Object, Result};
use falx_hal::HostMemory;
use smallvec::SmallVec;
use std::{cell::Cell, ffi::c_void, mem::MaybeUninit, ptr::NonNull};

/// A closure in the runtime's storage.
pub struct Closure {
    /// Destroys it, before the storage goes.
    object: Option<Object>,
    storage: HostMemory,
    size: usize,
    /// Offsets in the closure, each with the index of the buffer whose address belongs there.
    pub patches: SmallVec<[(usize, usize); 4]>,
}

impl Closure {
    pub fn new(size: usize, align: usize) -> Result<Self> {
        Ok(Self {
            object: None,
            storage: HostMemory::new(size, align)?,
            size,
            patches: SmallVec::new(),
        })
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

    /// Destroys the object, and returns whether the storage is too small to be worth freeing now.
    pub fn retire(&mut self) -> bool {
        self.object = None;
        self.size <= 256
    }

    pub fn patch(&mut self, buffers: &[Bound]) {
        for &(offset, buffer) in &self.patches {
            let address = buffers[buffer].place(0).address().unwrap_or(0);
            // SAFETY: `note_accessor` has checked that the field is inside the closure.
            unsafe { self.as_ptr().add(offset).cast::<usize>().write_unaligned(address) };
        }
    }
}

/// What has announced itself in a closure.
#[derive(Default)]
pub struct Contents {
    start: usize,
    size: usize,
    /// The offset of each accessor's data pointer, and the accessor, which is only compared.
    pub accessors: SmallVec<[(usize, *const Accessor); 4]>,
    pub has_local_accessor: bool,
}

thread_local! {
    static CAPTURING: Cell<Option<NonNull<Contents>>> = const { Cell::new(None) };
}

/// Listens while this thread constructs a closure.
pub struct Capture {
    contents: NonNull<Contents>,
    outer: Option<NonNull<Contents>>,
}

impl Capture {
    pub fn begin(closure: &Closure) -> Self {
        let contents =
            Contents { start: closure.as_ptr().addr(), size: closure.size, ..Contents::default() };
        let contents = NonNull::from(Box::leak(Box::new(contents)));
        Self { contents, outer: CAPTURING.replace(Some(contents)) }
    }

    pub fn end(mut self) -> Contents {
        // SAFETY: this owns the contents, and `note` holds no reference between calls.
        std::mem::take(unsafe { self.contents.as_mut() })
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        CAPTURING.set(self.outer);
        // SAFETY: `begin` leaked the box, and the thread no longer points to it.
        drop(unsafe { Box::from_raw(self.contents.as_ptr()) });
    }
}

fn note(address: usize, size: usize, add: impl FnOnce(&mut Contents, usize)) {
    // SAFETY: a capture unregisters its contents before it frees them.
    if let Some(contents) = CAPTURING.get().map(|mut contents| unsafe { contents.as_mut() })
        && let Some(offset) = address.checked_sub(contents.start)
        && offset.saturating_add(size) <= contents.size
    {
        add(contents, offset);
    }
}

/// Announces a copy of an accessor, whose data pointer is at `field`.
pub fn note_accessor(accessor: &Accessor, field: usize) {
    note(field, size_of::<usize>(), |contents, offset| contents.accessors.push((offset, accessor)));
}

/// Announces a copy of a local accessor.
pub fn note_local_accessor(address: usize) {
    note(address, 1, |contents, _| contents.has_local_accessor = true);
}
