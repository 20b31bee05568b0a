//! What kernels compute, on the device that `ONEAPI_DEVICE_SELECTOR` leaves.

mod commands;
mod failures;
mod groups;
mod ranges;

/// Sizes around those at which work is split, with none and one.
const SIZES: [usize; 6] = [0, 1, 31, 257, 4097, 70_001];
