//! The functions of the C maths library that device code may call.

/// Calls `$each! { (double name, float name, (parameters) -> result), … }` with every libm
/// function that device code may call. In a signature, `F` is the function's floating-point type,
/// `I` is `int`, `L` is `long long`, and `PF` and `PI` are pointers to `F` and `I`.
#[macro_export]
macro_rules! for_each_libm_function {
    ($each:ident) => {
        $each! {
            (acos, acosf, (F) -> F),
            (acosh, acoshf, (F) -> F),
            (asin, asinf, (F) -> F),
            (asinh, asinhf, (F) -> F),
            (atan, atanf, (F) -> F),
            (atan2, atan2f, (F, F) -> F),
            (atanh, atanhf, (F) -> F),
            (cbrt, cbrtf, (F) -> F),
            (ceil, ceilf, (F) -> F),
            (copysign, copysignf, (F, F) -> F),
            (cos, cosf, (F) -> F),
            (cosh, coshf, (F) -> F),
            (erf, erff, (F) -> F),
            (erfc, erfcf, (F) -> F),
            (exp, expf, (F) -> F),
            (exp10, exp10f, (F) -> F),
            (exp2, exp2f, (F) -> F),
            (expm1, expm1f, (F) -> F),
            (fabs, fabsf, (F) -> F),
            (fdim, fdimf, (F, F) -> F),
            (floor, floorf, (F) -> F),
            (fma, fmaf, (F, F, F) -> F),
            (fmax, fmaxf, (F, F) -> F),
            (fmin, fminf, (F, F) -> F),
            (fmod, fmodf, (F, F) -> F),
            (frexp, frexpf, (F, PI) -> F),
            (hypot, hypotf, (F, F) -> F),
            (ilogb, ilogbf, (F) -> I),
            (ldexp, ldexpf, (F, I) -> F),
            (lgamma, lgammaf, (F) -> F),
            (llrint, llrintf, (F) -> L),
            (llround, llroundf, (F) -> L),
            (log, logf, (F) -> F),
            (log10, log10f, (F) -> F),
            (log1p, log1pf, (F) -> F),
            (log2, log2f, (F) -> F),
            (logb, logbf, (F) -> F),
            (modf, modff, (F, PF) -> F),
            (nearbyint, nearbyintf, (F) -> F),
            (nextafter, nextafterf, (F, F) -> F),
            (pow, powf, (F, F) -> F),
            (remainder, remainderf, (F, F) -> F),
            (remquo, remquof, (F, F, PI) -> F),
            (rint, rintf, (F) -> F),
            (round, roundf, (F) -> F),
            (roundeven, roundevenf, (F) -> F),
            (scalbn, scalbnf, (F, I) -> F),
            (sin, sinf, (F) -> F),
            (sinh, sinhf, (F) -> F),
            (sqrt, sqrtf, (F) -> F),
            (tan, tanf, (F) -> F),
            (tanh, tanhf, (F) -> F),
            (tgamma, tgammaf, (F) -> F),
            (trunc, truncf, (F) -> F),
        }
    };
}

/// What glibc's libmvec has since version 2.35: the functions of one argument, and those of two.
pub const LIBMVEC: [&[&str]; 2] = [
    &[
        "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "erf", "erfc",
        "exp", "exp10", "exp2", "expm1", "log", "log10", "log1p", "log2", "sin", "sinh", "tan",
        "tanh",
    ],
    &["atan2", "hypot", "pow"],
];
