//! Launches a kernel, either as a function of this program or from its device image.
//!
//! A [`Kernel`] holds the user's closure and the arguments, and has two ways to run them. Under
//! `cargo falx` the compiler makes an image of each [`entry`], under the [`key`] of its type.

pub(crate) mod builtins;
mod groups;
pub(crate) mod image;
mod range;
mod reduce;

pub use builtins::is_device;
pub use reduce::Reduction;

use crate::args::Bound;
use crate::outcome::Outcome;
use crate::panics::{guard, watch_panics};
use crate::shape::{Triple, each};
use crate::submission::Submission;
use crate::{Event, Queue, Result, pending};
use falx_core::command::LaunchShape;
use falx_image::abi::{KernelRef, Launch, Unit};
use falx_image::{Document, Image, KernelKind, Prebuilt, Target};
use std::any::{TypeId, type_name};
use std::hash::{Hash, Hasher};
use std::{alloc::Layout, ops::Range, panic::Location, sync::Arc};

/// The size of a sub-group under plain cargo.
pub(crate) const NATIVE_SUB_GROUP: usize = 8;

/// What a kernel must be: `Copy + Send + Sync + 'static`. Any closure is that captures only plain
/// values, with `move`.
///
/// ```
/// # use falx::*;
/// fn tabulate(queue: &Queue, f: impl Fn(usize) -> f32 + Plain) -> Result<Buffer<f32>> {
///     let mut table = Buffer::filled(3, 0.0)?;
///     queue.for_each(3, &mut table, move |i, entry| *entry = f(i))?;
///     Ok(table)
/// }
/// assert_eq!(tabulate(&Queue::new()?, |i| i as f32)?.as_slice()?, [0.0, 1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this kernel captures something that a device cannot have",
    label = "it may capture only plain values, such as numbers and arrays",
    note = "put a `Vec` in a buffer with `Buffer::from_vec`, and pass each buffer as an argument: \
            `queue.for_each(n, (&mut out, &buffer), |i, (out, buffer)| *out = buffer[i])`"
)]
pub trait Plain: Copy + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync + 'static> Plain for T {}

/// A closure that the runtime can launch.
pub(crate) trait Kernel: Bound {
    /// The user's closure, after which it is named.
    type Function;
    const KIND: KernelKind;
    const RANK: usize;

    /// Runs the one work-item that the built-ins describe.
    unsafe fn on_device(&self);

    /// Runs some work-items of a range, or some work-groups in this local memory.
    unsafe fn on_host(&self, launch: &Launch, part: Range<usize>, local: *mut u8);
}

/// Identifies a kernel. The compiler works out the same number by inlining this.
#[inline]
fn key<K: 'static>() -> u64 {
    struct Fold(u64);
    impl Hasher for Fold {
        #[inline]
        fn finish(&self) -> u64 {
            self.0
        }
        fn write(&mut self, bytes: &[u8]) {
            bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
        }
        #[inline]
        fn write_u64(&mut self, word: u64) {
            self.0 = self.0.rotate_left(8) ^ word;
        }
    }
    let mut fold = Fold(0);
    TypeId::of::<K>().hash(&mut fold);
    fold.finish()
}

/// The size of a closure, which no back end wants empty.
const fn size<K>() -> usize {
    if size_of::<K>() == 0 { 1 } else { size_of::<K>() }
}

#[inline(never)]
#[cfg_attr(not(falx_devices), allow(dead_code, reason = "only `cargo falx` needs it"))]
unsafe fn entry<K: Kernel>(kernel: *const K) {
    let (name, kind, rank) = (type_name::<K::Function>(), K::KIND as u32, K::RANK as u32);
    builtins::__falx_entry(
        key::<K>(),
        name.as_ptr(),
        name.len(),
        kind,
        rank,
        size::<K>(),
        align_of::<K>(),
        K::ANY_BITS.into(),
    );
    // SAFETY: a device calls this for each work-item, with the launch's closure.
    unsafe { (*kernel).on_device() }
}

/// The closure of a kernel that runs as a function of this program.
#[derive(Clone, Copy)]
struct Native<K> {
    kernel: K,
    /// The command keeps it alive.
    outcome: *const Outcome,
}

impl<K: Kernel> Bound for Native<K> {
    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.kernel.addresses(visit);
    }
}

impl<K: Kernel> Native<K> {
    unsafe fn run(closure: *const u8, launch: &Launch, part: Range<u64>, local: *mut u8) {
        /// As a parameter, the kernel is known not to change, so its fields stay in registers.
        #[inline(never)]
        unsafe fn run<K: Kernel>(kernel: &K, launch: &Launch, part: Range<u64>, local: *mut u8) {
            // SAFETY: the runtime gives each part of the launch to one thread.
            unsafe { kernel.on_host(launch, part.start as usize..part.end as usize, local) }
        }
        // SAFETY: the runtime passes what `launch` captured, and keeps the outcome alive.
        unsafe {
            let Self { kernel, outcome } = &*closure.cast();
            let name = Some(type_name::<K::Function>());
            guard(&**outcome, name, &mut || {
                pending::during(|| run(kernel, launch, part.clone(), local))
            });
        }
    }
}

/// What is known of a kernel without its type. It keeps each launch's own code small.
#[derive(Clone, Copy)]
struct Description {
    key: u64,
    name: &'static str,
    kind: KernelKind,
    rank: usize,
    /// The closure and the entry of its [`Native`] form.
    closure: Layout,
    run: falx_cpu::native::Entry,
}

impl Description {
    /// The descriptor to launch it by.
    #[track_caller]
    fn reference(&self, queue: &Queue) -> Result<&'static KernelRef> {
        let caller = Location::caller();
        image::descriptor(self.key, || match image::embedded() {
            Some(image) => image::locate(image, self.key, self.name),
            None => Ok(self.native_image(queue.device().0.info.target, caller)),
        })
    }

    /// Makes an image whose one kernel is already built.
    #[cold]
    fn native_image(&self, target: Target, launch: &Location) -> (*const Unit, u32) {
        let kernel = falx_image::Kernel {
            id: format!("{:016x}", self.key),
            name: format!("{} at {}:{}", self.name, launch.file(), launch.line()),
            kind: self.kind,
            dimensions: self.rank as u8,
            closure_size: self.closure.size() as u32,
            closure_align: self.closure.align() as u32,
            steady_fields: Vec::new(),
            needs: Default::default(),
            attributes: Vec::new(),
        };
        let mut code_hash = [0; 32];
        code_hash[..8].copy_from_slice(&self.key.to_le_bytes());
        let binary = falx_cpu::native::binary(self.run, NATIVE_SUB_GROUP as u32);
        let prebuilt = vec![Prebuilt { code_hash, kernel: 0, target, binary }];
        let image = Image { code_hash, kernels: vec![kernel], prebuilt, ..Image::default() };
        (image::unit(image.to_bytes().leak()), 0)
    }
}

/// Sizes by dimension, from sizes by axis, or the reverse.
#[inline]
fn reversed<T: Copy>(sizes: [T; 3]) -> [T; 3] {
    each(|d| sizes[2 - d])
}

impl Submission<'_> {
    /// Submits a kernel whose arguments have been bound to this.
    #[track_caller]
    fn launch<K: Kernel>(
        mut self,
        kernel: K,
        sizes: [Triple; 2],
        scratch_bytes: usize,
    ) -> Result<Event> {
        const {
            let limit = falx_image::abi::MAX_CLOSURE_BYTES as usize;
            assert!(size_of::<Native<K>>() <= limit, "a kernel captures too much; use a buffer");
        }
        let description = Description {
            key: key::<K>(),
            name: type_name::<K::Function>(),
            kind: K::KIND,
            rank: K::RANK,
            closure: Layout::new::<Native<K>>(),
            run: Native::<K>::run,
        };
        let reference = description.reference(self.queue)?;
        let closure = if cfg!(falx_devices) && image::embedded().is_some() {
            #[cfg(falx_devices)]
            std::hint::black_box(entry::<K> as unsafe fn(_));
            self.capture(kernel, size::<K>())?
        } else {
            watch_panics();
            self.capture(Native { kernel, outcome: Arc::as_ptr(&self.outcome) }, 1)?
        };
        // SAFETY: the closure is this kernel's, and the command keeps what it points to alive.
        unsafe { self.launch_captured(reference, closure, sizes, scratch_bytes) }
    }

    unsafe fn launch_captured(
        mut self,
        reference: &KernelRef,
        closure: *const u8,
        [global, local]: [Triple; 2],
        scratch_bytes: usize,
    ) -> Result<Event> {
        let shape = LaunchShape { global: reversed(global), local: reversed(local), scratch_bytes };
        // SAFETY: the caller promises what this needs.
        unsafe { self.group.launch(reference, closure, None, &shape)? };
        self.submit()
    }
}
