//! The C maths library, as kernels import it.

/// The address of the maths function `name`.
pub fn resolve(name: &str) -> Option<*const ()> {
    // LLVM forms these by itself. A kernel's `long` has 64 bits on every system.
    match name {
        "lrint" => library::resolve("llrint"),
        "lrintf" => library::resolve("llrintf"),
        "lround" => library::resolve("llround"),
        "lroundf" => library::resolve("llroundf"),
        "sincos" => Some(sincos as _),
        "sincosf" => Some(sincosf as _),
        _ => library::resolve(name),
    }
}

extern "sysv64" fn sincos(x: f64, sin: &mut f64, cos: &mut f64) {
    (*sin, *cos) = library::sincos(x);
}

extern "sysv64" fn sincosf(x: f32, sin: &mut f32, cos: &mut f32) {
    (*sin, *cos) = library::sincosf(x);
}

/// The system's own library, which kernels call directly.
#[cfg(not(windows))]
mod library {
    pub fn sincos(x: f64) -> (f64, f64) {
        x.sin_cos()
    }

    pub fn sincosf(x: f32) -> (f32, f32) {
        x.sin_cos()
    }

    macro_rules! define_resolve {
        ($(($double:ident, $float:ident, $($signature:tt)*),)*) => {
            pub fn resolve(name: &str) -> Option<*const ()> {
                // Only their addresses are taken, so their signatures do not matter.
                #[link(name = "m")]
                unsafe extern "C" {
                    $(fn $double(); fn $float();)*
                }
                match name {
                    $(stringify!($double) => Some($double as _),
                      stringify!($float) => Some($float as _),)*
                    _ => None,
                }
            }
        };
    }
    falx_image::for_each_libm_function!(define_resolve);
}

/// A port of musl's library, because MinGW's lacks some functions and rounds others badly.
#[cfg(windows)]
mod library {
    pub use libm::{sincos, sincosf};
    use std::convert::identity;

    macro_rules! define_resolve {
        ($(($double:ident, $float:ident, $parameters:tt -> $result:ident),)*) => {
            pub fn resolve(name: &str) -> Option<*const ()> {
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
            extern "sysv64" fn call(a: of!($a) $(, b: of!($b) $(, c: of!($c))?)?) -> of!($result) {
                c::$name(a $(, identity::<of!($b)>(b) $(, identity::<of!($c)>(c))?)?)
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
}
