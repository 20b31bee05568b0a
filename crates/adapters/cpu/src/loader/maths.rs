//! The C maths library, as kernels import it.
//!
//! Kernels have their own formulas, so this serves what an instruction set lacks, such as `floor`
//! on SSE2. It is a port of musl's, which asks nothing of the system's version.

use std::convert::identity;

/// The address of the maths function `name`.
pub fn resolve(name: &str) -> Option<*const ()> {
    // LLVM forms these by itself. A kernel's `long` has 64 bits on every system.
    match name {
        "lrint" => listed("llrint"),
        "lrintf" => listed("llrintf"),
        "lround" => listed("llround"),
        "lroundf" => listed("llroundf"),
        "sincos" => Some(sincos as _),
        "sincosf" => Some(sincosf as _),
        #[cfg(not(windows))]
        "ilogb" => Some(ilogb as _),
        #[cfg(not(windows))]
        "ilogbf" => Some(ilogbf as _),
        _ => listed(name),
    }
}

falx_image::called_by_kernels! {
    fn sincos(x: f64, sin: &mut f64, cos: &mut f64) {
        (*sin, *cos) = libm::sincos(x);
    }
}

falx_image::called_by_kernels! {
    fn sincosf(x: f32, sin: &mut f32, cos: &mut f32) {
        (*sin, *cos) = libm::sincosf(x);
    }
}

// Their results for zero and NaN must be the macros of the system's own library.
#[cfg(not(windows))]
#[link(name = "m")]
unsafe extern "C" {
    fn ilogb(x: f64) -> i32;
    fn ilogbf(x: f32) -> i32;
}

macro_rules! define_resolve {
    ($(($double:ident, $float:ident, $parameters:tt -> $result:ident),)*) => {
        fn listed(name: &str) -> Option<*const ()> {
            match name {
                $(stringify!($double) => define_resolve!($double, f64, $parameters -> $result),
                  stringify!($float) => define_resolve!($float, f32, $parameters -> $result),)*
                _ => None,
            }
        }
    };
    ($name:ident, $float:ty, ($a:ident $(, $b:ident $(, $c:ident)?)?) -> $result:ident) => {{
        macro_rules! of {
            (F) => { $float };
            (I) => { i32 };
            (L) => { i64 };
            (PF) => { &mut $float };
            (PI) => { &mut i32 };
        }
        falx_image::called_by_kernels! {
            fn call(a: of!($a) $(, b: of!($b) $(, c: of!($c))?)?) -> of!($result) {
                c::$name(a $(, identity::<of!($b)>(b) $(, identity::<of!($c)>(c))?)?)
            }
        }
        Some(call as _)
    }};
}
falx_image::for_each_libm_function!(define_resolve);

/// The port, with C's names and C's way of returning a second result.
mod c {
    pub use libm::{rint as nearbyint, rintf as nearbyintf, *};

    macro_rules! define {
        ($float:ty: $frexp:ident $modf:ident $remquo:ident $llrint:ident $llround:ident
         $logb:ident) => {
            pub fn $frexp(x: $float, exponent: &mut i32) -> $float {
                let fraction;
                (fraction, *exponent) = libm::$frexp(x);
                fraction
            }
            pub fn $modf(x: $float, whole: &mut $float) -> $float {
                let fraction;
                (fraction, *whole) = libm::$modf(x);
                fraction
            }
            pub fn $remquo(x: $float, y: $float, quotient: &mut i32) -> $float {
                let remainder;
                (remainder, *quotient) = libm::$remquo(x, y);
                remainder
            }
            pub fn $llrint(x: $float) -> i64 {
                rint(x.into()) as i64
            }
            pub fn $llround(x: $float) -> i64 {
                round(x.into()) as i64
            }
            pub fn $logb(x: $float) -> $float {
                match x {
                    0.0 => <$float>::NEG_INFINITY,
                    _ if x.is_finite() => ilogb(x.into()) as $float,
                    _ => x.abs(),
                }
            }
        };
    }
    define!(f64: frexp modf remquo llrint llround logb);
    define!(f32: frexpf modff remquof llrintf llroundf logbf);
}
