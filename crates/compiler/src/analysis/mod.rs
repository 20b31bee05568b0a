//! What passes need to know about code. Nothing here knows a target, and only a shadow of
//! [`provenance`] adds to the code.

pub mod axes;
pub mod cfg;
pub mod cost;
pub mod divergence;
pub mod latency;
pub mod length;
pub mod linear;
pub mod liveness;
pub mod locks;
pub mod provenance;
pub mod slice;
pub mod uniformity;
