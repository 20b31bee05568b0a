//! Defines the C library's complex functions, on which `std::complex` rests.
//!
//! These are the textbook formulas. They do not recover infinities from NaNs as C's annex G does.

use crate::ir::{Builder, Linkage, Module, Type, Value};
use crate::real::Real;
use std::f64::consts::FRAC_PI_2;

pub fn define(module: &Module) {
    for function in module.declarations() {
        let name = function.name();
        let (name, ty) = match name.as_str() {
            "__mulsc3" => ("*", Type::float()),
            "__muldc3" => ("*", Type::double()),
            "__divsc3" => ("/", Type::float()),
            "__divdc3" => ("/", Type::double()),
            name => name.strip_suffix('f').map_or((name, Type::double()), |s| (s, Type::float())),
        };
        if let Some(formula) = formula(name) {
            define_as(function, ty, formula);
        }
    }
}

/// A function of one argument is given it twice. A real result is in `re`.
type Formula = for<'a> fn(Complex<'a>, Complex<'a>) -> Complex<'a>;

fn formula(name: &str) -> Option<Formula> {
    Some(match name {
        "*" => |z, w| z.times(w),
        "/" => |z, w| z.over(w),
        "cabs" => |z, _| Complex { re: z.abs(), ..z },
        "carg" => |z, _| Complex { re: z.arg(), ..z },
        "cexp" => |z, _| z.exp(),
        "clog" => |z, _| z.log(),
        "csqrt" => |z, _| z.sqrt(),
        "cpow" => |z, w| z.when(z.abs().equals(z.re.constant(0.0)), w.times(z.log()).exp()),
        "csinh" => |z, _| z.sinh(),
        "ccosh" => |z, _| z.cosh(),
        "ctanh" => |z, _| z.tanh(),
        "csin" => |z, _| z.turned().sinh().unturned(),
        "ccos" => |z, _| z.turned().cosh(),
        "ctan" => |z, _| z.turned().tanh().unturned(),
        "casinh" => |z, _| z.asinh(),
        "cacosh" => |z, _| z.plus(z.shifted(1.0).sqrt().times(z.shifted(-1.0).sqrt())).log(),
        "catanh" => |z, _| z.atanh(),
        "casin" => |z, _| z.turned().asinh().unturned(),
        "cacos" => |z, _| z.turned().asinh().turned().shifted(FRAC_PI_2),
        "catan" => |z, _| z.turned().atanh().unturned(),
        "cproj" => |z, _| {
            let (infinity, zero) = (z.re.constant(f64::INFINITY), z.re.constant(0.0));
            let pole = Complex { re: infinity, im: zero.libm2("copysign", z.im) };
            pole.when(z.re.libm("fabs").libm2("fmax", z.im.libm("fabs")).equals(infinity), z)
        },
        _ => return None,
    })
}

/// Gives `function` a body, however the host's ABI passes and returns complex numbers.
fn define_as(function: Value, ty: Type, formula: Formula) {
    let b = Builder::at_end(function.append_block());
    let result = function.content_type().result();
    let mut parameters = function.parameters();
    let result_address = result.is_void().then(|| parameters.remove(0));

    let pair = ty.vector(2);
    let halves = |pair: Value| vec![b.extract(pair, 0), b.extract(pair, 1)];
    let unpack = |parameter: Value| match parameter.ty() {
        given if given == ty => vec![parameter],
        given if given.is_pointer() => halves(b.load(pair, parameter).aligned(4)),
        _ => halves(b.bitcast(parameter, pair)),
    };
    let parts: Vec<_> =
        parameters.into_iter().flat_map(unpack).map(|value| Real { builder: &b, value }).collect();
    let argument = |first: usize| Complex { re: parts[first], im: parts[first + 1] };
    let Complex { re, im } = formula(argument(0), argument(parts.len() - 2));

    let packed = |ty| b.compose(ty, [re.value, im.value]);
    b.ret(match result_address {
        Some(address) => {
            b.store(packed(pair), address).aligned(4);
            None
        }
        None if result == ty => Some(re.value),
        None if result.is_int() => Some(b.bitcast(packed(pair), result)),
        None => Some(packed(result)),
    });
    function.clear_attributes();
    function.relink(Linkage::LLVMInternalLinkage);
}

#[derive(Clone, Copy)]
struct Complex<'a> {
    re: Real<'a>,
    im: Real<'a>,
}

impl<'a> Complex<'a> {
    fn when(self, condition: Value, otherwise: Self) -> Self {
        Self {
            re: self.re.when(condition, otherwise.re),
            im: self.im.when(condition, otherwise.im),
        }
    }

    fn shifted(self, by: f64) -> Self {
        Self { re: self.re + by, ..self }
    }

    fn scaled(self, by: Real<'a>) -> Self {
        Self { re: self.re * by, im: self.im * by }
    }

    /// Times i.
    fn turned(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    /// Divided by i.
    fn unturned(self) -> Self {
        Self { re: self.im, im: -self.re }
    }

    fn plus(self, w: Self) -> Self {
        Self { re: self.re + w.re, im: self.im + w.im }
    }

    fn times(self, w: Self) -> Self {
        Self { re: self.re * w.re - self.im * w.im, im: self.re * w.im + self.im * w.re }
    }

    /// Smith's method, which never squares the divisor.
    fn over(self, w: Self) -> Self {
        let steep = w.re.libm("fabs").less_than(w.im.libm("fabs"));
        let (z, w) = (self.unturned().when(steep, self), w.unturned().when(steep, w));
        let ratio = w.im / w.re;
        let divisor = w.re + w.im * ratio;
        Self { re: (z.re + z.im * ratio) / divisor, im: (z.im - z.re * ratio) / divisor }
    }

    fn abs(self) -> Real<'a> {
        self.re.libm2("hypot", self.im)
    }

    fn arg(self) -> Real<'a> {
        self.im.libm2("atan2", self.re)
    }

    fn exp(self) -> Self {
        Self { re: self.im.libm("cos"), im: self.im.libm("sin") }.scaled(self.re.libm("exp"))
    }

    fn log(self) -> Self {
        Self { re: self.abs().libm("log"), im: self.arg() }
    }

    fn sqrt(self) -> Self {
        let zero = self.re.constant(0.0);
        let large = (self.abs() * 0.5 + self.re.libm("fabs") * 0.5).libm("sqrt");
        let small = zero.when(large.equals(zero), self.im.libm("fabs") / (large * 2.0));
        let left = self.re.less_than(zero);
        Self { re: small.when(left, large), im: large.when(left, small).libm2("copysign", self.im) }
    }

    fn sinh(self) -> Self {
        let Self { re, im } = self;
        Self { re: re.libm("sinh") * im.libm("cos"), im: re.libm("cosh") * im.libm("sin") }
    }

    fn cosh(self) -> Self {
        let Self { re, im } = self;
        Self { re: re.libm("cosh") * im.libm("cos"), im: re.libm("sinh") * im.libm("sin") }
    }

    /// By the addition theorem, which cannot overflow.
    fn tanh(self) -> Self {
        let (re, im) = (self.re.libm("tanh"), self.im.libm("tan"));
        Self { re, im }.over(Self { re: re.constant(1.0), im: re * im })
    }

    /// Kahan's form, which stays accurate near zero and on the branch cuts.
    fn asinh(self) -> Self {
        let z = self.turned();
        let below = Self { re: -z.re, im: -z.im }.shifted(1.0).sqrt();
        let above = z.shifted(1.0).sqrt();
        Self {
            re: (below.re * above.im - below.im * above.re).libm("asinh"),
            im: self.im.libm2("atan2", below.re * above.re - below.im * above.im),
        }
    }

    fn atanh(self) -> Self {
        let Self { re, im } = self;
        let gap = -re + 1.0;
        Self {
            re: (re * 4.0 / (gap * gap + im * im)).libm("log1p") * 0.25,
            im: (im * 2.0).libm2("atan2", gap * (re + 1.0) - im * im) * 0.5,
        }
    }
}
