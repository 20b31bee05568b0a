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
//! A launch returns at once. It names its buffers as [`Args`], and the borrows order the commands:
//! one with `&mut` waits for all earlier uses of that buffer, and one with `&` for earlier writes.
//!
//! | To | Use |
//! |---|---|
//! | Pick a device | [`Device`], [`Queue::builder`] |
//! | Hold data | [`Buffer`], [`Usm`], [`Data`] |
//! | Run a kernel over a range | [`Queue::for_each`], [`Atomic`], [`math`] |
//! | Use work-groups and local memory | [`Queue::for_each_group`], [`group`] |
//! | Reduce and scan | [`Queue::sum`], [`Queue::reduce`], [`Queue::inclusive_scan`], [`op`] |
//! | Copy, fill, and run host code in turn | [`Queue::copy`], [`Queue::fill`], [`Queue::host_task`] |
//! | Wait, await and profile | [`Event`] |
//! | Record commands and replay them | [`Queue::record`], [`Graph`] |
//! | Go without the checks | [`DevicePtr`] |
//!
//! # What a kernel may do
//!
//! It may call any code that neither allocates nor needs the operating system, as most `no_std`
//! crates do. It may capture plain values with `move`, and it may panic, which gives an [`Error`].
//! `cargo falx` refuses to build a kernel that allocates, recurses, calls through a pointer, uses a
//! mutable `static` or `core`'s atomics, or follows a reference that it has captured.
//!
//! # Features
//!
//! | Feature | What it adds |
//! |---|---|
//! | `ndarray` | Buffers from, and as, `ndarray` views |
//! | `num-complex` | `Complex<T>` is [`Data`] |

#![allow(clippy::redundant_closure, reason = "under `cargo falx`, built-ins are not `Fn`")]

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
pub mod op;
mod pointer;
mod queue;
mod scan;
mod shape;
mod submission;
mod transfer;
mod view;

#[doc(inline)]
pub use args::Args;
pub use atomic::Atomic;
pub use buffer::{Buffer, Usm};
pub use data::{Data, Number};
pub use device::{Device, DeviceKind};
pub use error::{Error, ErrorKind, Location, Result};
pub use event::{Event, Profile};
pub use falx_derive::Data;
pub use graph::Graph;
#[doc(inline)]
pub use group::local;
pub use kernel::{Reduction, is_device};
pub use pointer::DevicePtr;
pub use queue::{Queue, QueueBuilder};
pub use shape::{Rank, Shape};
pub use view::View;

/// Keeps other crates from implementing a trait.
mod sealed {
    pub trait Sealed {}
}
