//! Changes to a kernel that any target may ask for. Each target lists those that it wants, in order.

pub mod address_spaces;
pub mod alignment;
pub mod approximate;
pub mod atomics;
pub mod barriers;
pub mod block_moves;
pub mod coarsen;
pub mod collectives;
pub mod constants;
mod context;
pub mod contraction;
pub mod debug;
pub mod device_global;
pub mod early_loads;
pub mod facts;
pub mod faults;
pub mod gpu_loops;
pub mod group_memory;
pub mod intrinsics;
pub mod link;
pub mod maths;
pub mod matrix;
pub mod non_uniform;
pub mod notes;
pub mod phases;
pub mod position;
pub mod queries;
pub mod read_only;
pub mod reductions;
pub mod rematerialise;
pub mod shuffles;
pub mod specialization;
pub mod step;
pub mod wide_integers;
pub mod widen;

pub use context::{Capabilities, Context, Observer, WORK_ITEM};
