//! Kernels as Rust closures, on CPUs and GPUs.
//!
//! ```
//! use falx::{Buffer, Queue};
//!
//! fn main() -> falx::Result<()> {
//!     let n = 1000;
//!     let queue = Queue::new()?;
//!     let x = Buffer::from_fn(n, |i| i as f32)?;
//!     let mut y = Buffer::filled(n, 1.0)?;
//!
//!     queue.for_each(n, (&mut y, &x), |i, (y, x)| *y += 2.0 * x[i])?;
//!     let total = queue.sum(n, &y, |i, y| y[i])?.wait()?;
//!
//!     assert_eq!(total, 1e6);
//!     Ok(())
//! }
//! ```
//!
//! With `cargo run`, kernels run on all of the CPU's cores. With `cargo falx run`, the same source
//! goes through falx's compiler, and runs in SIMD lanes on the CPU, or on a CUDA or OpenCL device.
//!
//! A launch returns at once. It names its buffers as [`Args`](trait@Args), and the borrows order the commands:
//! one with `&mut` waits for all earlier uses of that buffer, and one with `&` for earlier writes.
//!
//! | To | Use |
//! |---|---|
//! | Pick a device | [`Device`], [`Queue::builder`] |
//! | Hold data | [`Buffer`], [`Usm`], [`Data`] |
//! | Pass parts of buffers, or a struct of them | [`Buffer::slice`], [`Buffer::tile`], [`Buffer::split_at_mut`], [`macro@Args`] |
//! | Run a kernel over a range | [`Queue::for_each`], [`Atomic`], [`math`] |
//! | Use work-groups and local memory | [`Queue::for_each_group`], [`group`] |
//! | Reduce and scan | [`Queue::sum`], [`Queue::reduce`], [`Queue::inclusive_scan`], [`op`] |
//! | Sort, filter and count | [`Queue::sort`], [`Queue::filter`], [`Queue::partition`], [`Queue::unique`], [`Queue::histogram`] |
//! | Draw random numbers | [`Philox`], [`Queue::fill_random`] |
//! | Copy, fill, and run host code in turn | [`Queue::copy`], [`Queue::fill`], [`Queue::host_task`] |
//! | Wait, await and profile | [`Event`] |
//! | Record commands and replay them | [`Queue::record`], [`Graph`] |
//! | Go without the checks | [`DevicePtr`] |
//!
//! # What a kernel may do
//!
//! It may call any code that neither allocates nor needs the operating system, as most `no_std`
//! crates do. It may capture plain values with `move`, and it may panic, which gives an [`Error`].
//! `cargo falx` refuses to build a kernel that allocates, recurses other than by tail calls, calls
//! through a pointer, uses a mutable `static` or `core`'s atomics, or follows a reference that it
//! has captured.
//!
//! # Features
//!
//! | Feature | What it adds |
//! |---|---|
//! | `bytemuck` | `Pod<T>`, and `#[data(pod)]` on a field, make [`Data`] of any `bytemuck::Pod` |
//! | `cudarc` | `Queue::lend_to_cudarc`. The program's own dependency on `cudarc` picks the release of CUDA |
//! | `glam`, `half`, `nalgebra`, `num-complex` | Their numbers, vectors, matrices and transforms of fixed size are [`Data`] |
//! | `ndarray` | Buffers from, and as, `ndarray` views |
//! | `rand_core` | [`Philox`] works with `rand` |

#![allow(clippy::redundant_closure, reason = "under `cargo falx`, built-ins are not `Fn`")]

mod algorithms;
pub mod args;
mod atomic;
mod buffer;
mod data;
mod device;
mod error;
mod event;
mod failure;
mod graph;
pub mod group;
mod kernel;
pub mod math;
mod number;
pub mod op;
mod outcome;
mod panics;
mod pending;
mod pointer;
mod queue;
mod random;
mod shape;
mod submission;
mod transfer;
mod view;
mod words;

pub use algorithms::SortKey;
#[doc(inline)]
pub use args::Args;
pub use atomic::{Atomic, HasAtomic};
pub use buffer::{Access, Buffer, Contiguous, Slice, SliceMut, Tile, TileMut, Usm, Writable};
pub use data::Data;
#[cfg(feature = "bytemuck")]
pub use data::Pod;
pub use device::{Device, DeviceKind};
pub use error::{Error, ErrorKind, Location, Result};
pub use event::{Event, Profile};
/// Lets a command take a struct of buffers.
///
/// It is passed as `&` or `&mut`, which then holds for every field but those that are marked
/// `#[args(read)]`, for `&`, or `#[args(copy)]`, for a plain value. A kernel gets a struct with the
/// same fields, whose type is [`InItem<&Scene>`](args::InItem).
///
/// ```
/// # use falx::*;
/// #[derive(Args)]
/// struct Particles {
///     position: Buffer<f32>,
///     #[args(read)]
///     speed: Buffer<f32>,
///     #[args(copy)]
///     step: f32,
/// }
///
/// let (position, speed) = (Buffer::filled(2, 0.0)?, Buffer::from_slice(&[2.0, 4.0])?);
/// let mut all = Particles { position, speed, step: 0.5 };
/// Queue::new()?.for_each(2, &mut all, |i, all| *all.position += all.step * all.speed[i])?;
/// assert_eq!(all.position.as_slice()?, [1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// A struct with a lifetime is passed by value instead. Its fields are any [arguments](trait@Args),
/// such as `&'a mut Buffer<f32>`.
pub use falx_derive::Args;
pub use falx_derive::Data;
pub use graph::Graph;
#[doc(inline)]
pub use group::local;
pub use kernel::{Plain, Reduction, is_device};
pub use number::Number;
pub use pointer::DevicePtr;
pub use queue::{Queue, QueueBuilder};
pub use random::Philox;
pub use shape::{Rank, Shape, Size};
pub use view::View;

/// Keeps other crates from implementing a trait.
mod sealed {
    pub trait Sealed {}
}
