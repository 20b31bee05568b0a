//! Maths beyond the methods of `f32` and `f64`, which all work in kernels.
//!
//! As everywhere in Rust, a multiplication and an addition are never fused unless the code says so.
//! The transcendental functions are each device's own, so their last bits may differ. The functions
//! of the `libm` crate, such as `erff`, become the device's too.
//!
//! ```
//! # use falx::*;
//! let sum = Queue::new()?.sum(10, (), |i, ()| (i as f32).sin().powi(2) + (i as f32).cos().powi(2))?;
//! assert!((sum.wait()? - 10.0).abs() < 1e-4);
//! # Ok::<(), Error>(())
//! ```

use crate::kernel::builtins::{__falx_mad_f32, __falx_mad_f64, __falx_rsqrt_f32, __falx_rsqrt_f64};
use crate::{Number, is_device};

/// What devices do faster than the exact operations, for `f32` and `f64`.
///
/// ```
/// use falx::math::Float;
///
/// let [x, y] = [3.0f32, 4.0];
/// assert!((x * x.mad(x, y * y).rsqrt() - 0.6).abs() < 1e-6);
/// ```
pub trait Float: Number {
    /// `1 / self.sqrt()`, within 2 ulp.
    ///
    /// ```
    /// # use falx::math::Float;
    /// assert!((4.0f32.rsqrt() - 0.5).abs() < 1e-6);
    /// ```
    fn rsqrt(self) -> Self;

    /// `self * a + b`, rounded once or twice, whichever is faster. `mul_add` always rounds once, and
    /// is slow where the processor cannot.
    ///
    /// ```
    /// # use falx::math::Float;
    /// assert_eq!(2.0f64.mad(3.0, 1.0), 7.0);
    /// ```
    fn mad(self, a: Self, b: Self) -> Self;
}

macro_rules! floats {
    ($($type:ty: $rsqrt:ident, $mad:ident;)*) => {$(
        impl Float for $type {
            #[inline]
            fn rsqrt(self) -> Self {
                if is_device() { $rsqrt(self) } else { 1.0 / self.sqrt() }
            }

            #[inline]
            fn mad(self, a: Self, b: Self) -> Self {
                if is_device() {
                    $mad(self, a, b)
                } else if cfg!(any(target_feature = "fma", target_arch = "aarch64")) {
                    self.mul_add(a, b)
                } else {
                    self * a + b
                }
            }
        }
    )*};
}
floats! {
    f32: __falx_rsqrt_f32, __falx_mad_f32;
    f64: __falx_rsqrt_f64, __falx_mad_f64;
}
