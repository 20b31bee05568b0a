//! Maths functions on vectors. The widening pass calls them as `falx.vector.NAME.TYPE`.

use super::{Cpu, formulas};
use crate::ir::builtins::PURE;
use crate::ir::real::Real;
use crate::ir::{Builder, Builtin, Module, Type, Value, libm};
use crate::passes::maths;
use crate::passes::widen::Simd;
use falx_image::{Isa, LIBMVEC};

const PREFIX: &str = "falx.vector.";

impl Simd for Cpu {
    fn register_lanes(&self) -> u32 {
        self.isa.lanes()
    }

    fn has_fast_masks(&self) -> bool {
        self.isa == Isa::Avx512
    }

    fn vector_function(&self, scalar: &str, ty: Type) -> Option<String> {
        variant(scalar, ty, self)
    }
}

fn variant(scalar: &str, ty: Type, cpu: &Cpu) -> Option<String> {
    let name = match scalar.strip_prefix(maths::PREFIX) {
        None => (Builtin::named(scalar) == Some(Builtin::Rsqrt)).then_some("rsqrt")?,
        Some(symbol) => {
            libm::Function::named(symbol).map(|function| function.name).filter(|name| {
                // The error of libmvec's `exp10` is beyond SYCL's bound.
                let in_library = *name != "exp10" && LIBMVEC.iter().any(|list| list.contains(name));
                formulas::named(name, ty).is_some() || cpu.libmvec && in_library
            })?
        }
    };
    Some(format!("{PREFIX}{name}.{}", ty.mangled()))
}

/// Has code for one work-item compute maths functions as a widened kernel would, in one lane of a
/// vector.
pub fn use_in_one_lane(function: Value, cpu: &Cpu) {
    for call in function.instructions().into_iter().filter(|call| call.ty().is_float()) {
        let ty = call.ty().vector(1);
        if let Some(variant) = call.callee_name().and_then(|name| variant(&name, ty, cpu)) {
            let b = Builder::before(call);
            let arguments: Vec<_> = call.arguments().into_iter().map(|x| b.splat(x, 1)).collect();
            let result = b.call_named(&variant, ty, &arguments);
            result.callee().expect("it is a call").add_attributes(PURE);
            call.replace(b.extract(result, 0));
        }
    }
}

/// Gives a body to each variant that is in use, and to the scalar `rsqrt`.
pub fn define(module: &Module, cpu: &Cpu) {
    for function in module.declarations() {
        let symbol = function.name();
        let name = match symbol.strip_prefix(PREFIX).and_then(|rest| rest.split_once('.')) {
            Some((name, _)) => name,
            None if Builtin::named(&symbol) == Some(Builtin::Rsqrt) => "rsqrt",
            None => continue,
        };
        let b = Builder::at_end(function.append_block());
        // A short vector is repeated until it fills a register, so results depend on the processor's
        // level alone, and not on a kernel's width.
        let own = function.parameters()[0].ty();
        let fill = |x: Value| match own.is_vector() {
            true => b.shuffle(
                x,
                x,
                (0..own.lanes().max(capacity(cpu.isa, own))).map(|at| at % own.lanes()),
            ),
            false => x,
        };
        let arguments: Vec<_> = function.parameters().into_iter().map(fill).collect();
        let ty = arguments[0].ty();
        let real = |value| Real { builder: &b, value };
        let library = || by_register(&b, cpu.isa, &arguments, |x| libmvec(&b, cpu.isa, name, x));
        let result = match name {
            "rsqrt" if ty.is_vector() && ty.scalar() == Type::float() => {
                by_register(&b, cpu.isa, &arguments, |x| rsqrt(cpu.isa, real(x[0])).value)
            }
            "rsqrt" => (real(ty.real(1.0)) / real(arguments[0]).with_intrinsic("sqrt", &[])).value,
            "pow" if ty.scalar() == Type::float() => {
                let (x, y) = (real(arguments[0]), real(arguments[1]));
                let bits = b.bitcast(formulas::suits_pow(x, y), Type::int(ty.lanes()));
                let usual = b.intrinsic(
                    "expect",
                    &[b.equal(bits, bits.ty().constant(-1)), Value::bool(true)],
                );
                // A lane keeps the formula's result whatever its neighbours hold.
                let formula = formulas::pow(cpu.isa, x, y);
                let mended =
                    || Some(formula.when(formulas::suits_pow(x, y), real(library())).value);
                b.choose(usual, || Some(formula.value), mended).expect("both ways give one")
            }
            _ => match formulas::named(name, ty) {
                Some(formula) => formula(cpu.isa, real(arguments[0])).value,
                None => library(),
            },
        };
        b.ret(Some(if own.is_vector() {
            b.shuffle(result, result, 0..own.lanes())
        } else {
            result
        }));
        function.clear_attributes();
        function.add_attributes("alwaysinline");
    }
}

/// How many elements of the vector type `ty` a register holds.
fn capacity(isa: Isa, ty: Type) -> u32 {
    isa.lanes() / if ty.scalar() == Type::double() { 2 } else { 1 }
}

/// Applies `each` to pieces that fill a register.
pub fn by_register(
    b: &Builder,
    isa: Isa,
    arguments: &[Value],
    each: impl Fn(&[Value]) -> Value,
) -> Value {
    let ty = arguments[0].ty();
    let piece = |first: u32| {
        let cut = |&whole: &Value| b.shuffle(whole, ty.poison(), first..first + capacity(isa, ty));
        each(&arguments.iter().map(cut).collect::<Vec<_>>())
    };
    b.concatenate((0..ty.lanes()).step_by(capacity(isa, ty) as usize).map(piece).collect())
}

/// Calls libmvec by its name in the x86-64 vector function ABI.
fn libmvec(b: &Builder, isa: Isa, name: &str, arguments: &[Value]) -> Value {
    let ty = arguments[0].ty();
    let level = match isa {
        Isa::Sse2 => 'b',
        Isa::Avx2 => 'd',
        Isa::Avx512 => 'e',
    };
    let (lanes, kinds) = (ty.lanes(), "v".repeat(arguments.len()));
    let symbol = format!("_ZGV{level}N{lanes}{kinds}_{}", libm::symbol(name, ty.scalar()));
    let call = b.call_named(&symbol, ty, arguments);
    call.callee().expect("it is a call").add_attributes("memory(none) nounwind willreturn");
    call
}

/// The processor's estimate with one step of refinement, which is within 2 ulp.
fn rsqrt(isa: Isa, x: Real) -> Real {
    let (b, ty) = (x.builder, x.value.ty());
    let refined = |x: Real<'_>, estimate: Value| {
        let y = x.with(estimate);
        let error = (-(x * y)).mul_add(y, x.constant(1.0));
        let half = x.constant(0.5);
        // For zero and infinity the estimate is exact and the error is NaN. Any number keeps them.
        let error = error.when(error.less_than(half), half);
        // An estimate of 12 bits also needs the series' next term.
        let factor = if isa == Isa::Avx512 { half } else { error.mul_add(x.constant(0.375), half) };
        (y * factor).mul_add(error, y).value
    };
    match isa {
        Isa::Avx512 => {
            let arguments = [x.value, ty.zero(), Type::int(16).constant(-1)];
            x.with(refined(x, b.call_named("llvm.x86.avx512.rsqrt14.ps.512", ty, &arguments)))
        }
        Isa::Avx2 => {
            // This instruction takes subnormal numbers for zero.
            let is_tiny = x.less_than(x.constant(f32::MIN_POSITIVE.into()));
            let scale = x.constant(4096.0).when(is_tiny, x.constant(1.0));
            let x = x * (scale * scale);
            x.with(refined(x, b.call_named("llvm.x86.avx.rsqrt.ps.256", ty, &[x.value]))) * scale
        }
        Isa::Sse2 => x.constant(1.0) / x.with_intrinsic("sqrt", &[]),
    }
}
