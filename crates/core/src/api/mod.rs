//! What front ends call: queues, command groups, USM, recorded graphs, bundles and native objects.

pub mod bundle;
pub mod device_global;
pub mod error_category;
pub mod group;
pub mod interop;
pub mod queue;
pub mod replay;
pub mod usm;
