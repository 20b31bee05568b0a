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
use crate::failure::{Outcome, watch_panics};
use crate::shape::{Triple, each};
use crate::submission::Submission;
use crate::{Event, Result};
use falx_core::command::LaunchShape;
use falx_image::abi::{Launch, Unit};
use falx_image::{Document, Image, KernelKind, Prebuilt, Target};
use std::any::{TypeId, type_name};
use std::hash::{Hash, Hasher};
use std::{ops::Range, sync::Arc};

/// The size of a sub-group under plain cargo.
pub(crate) const NATIVE_SUB_GROUP: usize = 8;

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
            let name = type_name::<K::Function>();
            (**outcome).guard(format_args!("kernel `{name}`"), || run(kernel, launch, part, local));
        }
    }

    /// Makes an image whose one kernel is already built.
    #[cold]
    fn image(target: Target) -> (*const Unit, u32) {
        let kernel = falx_image::Kernel {
            id: format!("{:016x}", key::<K>()),
            name: type_name::<K::Function>().into(),
            kind: K::KIND,
            dimensions: K::RANK as u8,
            closure_size: size_of::<Self>() as u32,
            closure_align: align_of::<Self>() as u32,
            steady_fields: Vec::new(),
            needs: Default::default(),
            attributes: Vec::new(),
        };
        let mut code_hash = [0; 32];
        code_hash[..8].copy_from_slice(&key::<K>().to_le_bytes());
        let binary = falx_cpu::native::binary(Self::run, NATIVE_SUB_GROUP as u32);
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
    fn launch<K: Kernel>(
        mut self,
        kernel: K,
        [global, local]: [Triple; 2],
        scratch_bytes: usize,
    ) -> Result<Event> {
        const {
            let limit = falx_image::abi::MAX_CLOSURE_BYTES as usize;
            assert!(size_of::<Native<K>>() <= limit, "a kernel captures too much; use a buffer");
        }
        let key = key::<K>();
        let (reference, closure) = match image::embedded() {
            Some(image) if cfg!(falx_devices) => {
                #[cfg(falx_devices)]
                std::hint::black_box(entry::<K> as unsafe fn(_));
                let locate = || image::locate(image, key, type_name::<K::Function>());
                (image::descriptor(key, locate)?, self.capture(kernel, size::<K>())?)
            }
            _ => {
                watch_panics();
                let target = self.queue.device().0.info.target;
                let native = Native { kernel, outcome: Arc::as_ptr(&self.outcome) };
                (
                    image::descriptor(key, || Ok(Native::<K>::image(target)))?,
                    self.capture(native, 1)?,
                )
            }
        };
        let shape = LaunchShape { global: reversed(global), local: reversed(local), scratch_bytes };
        // SAFETY: the closure is this kernel's, and the command keeps what it points to alive.
        unsafe { self.group.launch(reference, closure, None, &shape)? };
        self.submit()
    }
}
