//! The helpers that LLVM calls for `half`, for 128-bit integers and for integer powers.

/// A `half` as System V and Arm pass it: in the low bits of a vector register.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Half(f32);

impl Half {
    fn value(self) -> f64 {
        half_to_f64(self.0.to_bits() as u16)
    }

    fn nearest(value: f64) -> Self {
        Self(f32::from_bits(half_from_f64(value).into()))
    }
}

/// A 128-bit integer as System V and Arm pass it: in two registers.
#[repr(C)]
#[derive(Clone, Copy)]
struct Wide {
    low: u64,
    high: u64,
}

impl Wide {
    fn new(bits: u128) -> Self {
        Self { low: bits as u64, high: (bits >> 64) as u64 }
    }

    fn unsigned(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    fn signed(self) -> i128 {
        self.unsigned() as i128
    }

    /// A division that has no result gives zero, since a panic here would abort the process.
    fn quotient(result: Option<u128>) -> Self {
        Self::new(result.unwrap_or(0))
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub(super) fn half_to_f64(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), bits & 0x3ff);
    let magnitude = match exponent {
        0 => f64::from(fraction) * power_of_two(-24),
        0x1f if fraction == 0 => f64::INFINITY,
        0x1f => f64::from_bits(0x7ff8 << 48 | u64::from(fraction) << 42),
        _ => f64::from(fraction | 0x400) * power_of_two(exponent - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

/// Rounds once, to nearest and ties to even. Going through `f32` would round twice.
pub(super) fn half_from_f64(value: f64) -> u16 {
    let sign = (value.to_bits() >> 48) as u16 & 0x8000;
    let magnitude = value.abs();
    if magnitude.is_nan() {
        return sign | 0x7e00 | (magnitude.to_bits() >> 42) as u16 & 0x3ff;
    }
    if magnitude >= 65536.0 {
        return sign | 0x7c00;
    }
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(-14);
    let significand = (magnitude * power_of_two(10 - exponent)).round_ties_even() as u16;
    // The significand's leading bit, and any carry out of it, add to the exponent.
    sign | ((((exponent + 14) as u16) << 10) + significand)
}

macro_rules! helpers {
    ($($name:ident($($arg:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        /// The address of the helper `name`.
        pub fn resolve(name: &str) -> Option<*const ()> {
            $(falx_image::called_by_kernels! { fn $name($($arg: $type),*) -> $result { $body } })*
            match name {
                $(stringify!($name) => Some($name as _),)*
                _ => None,
            }
        }
    };
}

helpers! {
    __extendhfsf2(x: Half) -> f32 = x.value() as f32;
    __extendhfdf2(x: Half) -> f64 = x.value();
    __truncsfhf2(x: f32) -> Half = Half::nearest(x.into());
    __truncdfhf2(x: f64) -> Half = Half::nearest(x);

    __divti3(a: Wide, b: Wide) -> Wide =
        Wide::quotient(a.signed().checked_div(b.signed()).map(i128::cast_unsigned));
    __modti3(a: Wide, b: Wide) -> Wide =
        Wide::quotient(a.signed().checked_rem(b.signed()).map(i128::cast_unsigned));
    __udivti3(a: Wide, b: Wide) -> Wide = Wide::quotient(a.unsigned().checked_div(b.unsigned()));
    __umodti3(a: Wide, b: Wide) -> Wide = Wide::quotient(a.unsigned().checked_rem(b.unsigned()));
    __multi3(a: Wide, b: Wide) -> Wide = Wide::new(a.unsigned().wrapping_mul(b.unsigned()));
    __ashlti3(a: Wide, by: u32) -> Wide = Wide::new(a.unsigned().wrapping_shl(by));
    __lshrti3(a: Wide, by: u32) -> Wide = Wide::new(a.unsigned().wrapping_shr(by));
    __ashrti3(a: Wide, by: u32) -> Wide = Wide::new(a.signed().wrapping_shr(by) as u128);

    __floattihf(x: Wide) -> Half = Half::nearest(x.signed() as f64);
    __floattisf(x: Wide) -> f32 = x.signed() as f32;
    __floattidf(x: Wide) -> f64 = x.signed() as f64;
    __floatuntihf(x: Wide) -> Half = Half::nearest(x.unsigned() as f64);
    __floatuntisf(x: Wide) -> f32 = x.unsigned() as f32;
    __floatuntidf(x: Wide) -> f64 = x.unsigned() as f64;
    __fixhfti(x: Half) -> Wide = Wide::new(x.value() as i128 as u128);
    __fixsfti(x: f32) -> Wide = Wide::new(x as i128 as u128);
    __fixdfti(x: f64) -> Wide = Wide::new(x as i128 as u128);
    __fixunshfti(x: Half) -> Wide = Wide::new(x.value() as u128);
    __fixunssfti(x: f32) -> Wide = Wide::new(x as u128);
    __fixunsdfti(x: f64) -> Wide = Wide::new(x as u128);

    __powisf2(x: f32, n: i32) -> f32 = x.powi(n);
    __powidf2(x: f64, n: i32) -> f64 = x.powi(n);
}
