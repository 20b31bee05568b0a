//! What kernels compute, on the device that `ONEAPI_DEVICE_SELECTOR` leaves.

mod algorithms;
mod commands;
mod data;
#[cfg(feature = "ecosystem")]
mod ecosystem;
mod failures;
mod groups;
mod ordinary;
mod ranges;
mod views;

/// Sizes around those at which work is split, with none and one.
const SIZES: [usize; 6] = [0, 1, 31, 257, 4097, 70_001];

/// Defines a test for each function of an index and a number, whose kernel must agree with the host.
macro_rules! agree_with_the_host {
    ($($name:ident: $function:expr;)*) => {$(
        #[test]
        fn $name() -> falx::Result<()> {
            let function: fn(usize, f32) -> f32 = $function;
            let start = |i: usize| i as f32 * 0.37 - 3.0;
            let mut all = falx::Buffer::from_fn(64, start)?;
            falx::Queue::new()?.for_each(64, &mut all, |i, x| *x = ($function)(i, *x))?;
            for (i, &got) in all.as_slice()?.iter().enumerate() {
                let want = function(i, start(i));
                let is_close = (got - want).abs() <= 1e-4 * want.abs().max(1.0);
                assert!(is_close || got == want || got.is_nan() && want.is_nan(), "{i}: {got} is not {want}");
            }
            Ok(())
        }
    )*};
}
use agree_with_the_host;
