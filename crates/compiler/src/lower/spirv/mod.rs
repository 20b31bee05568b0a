//! Lowers a kernel to SPIR-V for OpenCL devices.
//!
//! LLVM's own SPIR-V back end needs IR whose pointers already have address spaces, and ends the
//! process on much that ordinary C++ gives it. So the kernel is brought down to one function of
//! plain scalars, and `emit` translates that instruction by instruction.

mod dispatch;
mod emit;
mod entry;

mod groups;
mod instruction;
mod legalise;
mod pinning;
mod print;
mod spaces;
mod stragglers;
mod tables;
mod unaligned;
mod width;

use super::atomics::{self, Scope};
use super::{Lowering, Stage, alignment, maths, position};
use crate::ir::{Builder, Module};
use crate::{Error, real::Real};
use falx_image::Binary;
use falx_image::spirv::Spirv;

const ATOMICS: atomics::Model = atomics::Model {
    scope_name: |scope| match scope {
        Scope::WorkGroup => "workgroup",
        Scope::Device => "device",
        Scope::System => "",
    },
    fences: false,
};

/// The driver optimises again, for its own device. These passes use what does not survive in
/// SPIR-V, such as which types can alias. None of them threads jumps, which can make a loop
/// irreducible, or unrolls for speed, which the driver must then undo to vectorise.
const OPTIMISE: &str = "globaldce,function(sroa,early-cse<memssa>,instcombine,simplifycfg,\
    reassociate,loop-mssa(licm,loop-rotate,licm),simplifycfg,instcombine,\
    loop(loop-deletion,loop-unroll-full),sroa,gvn,sccp,instcombine,memcpyopt,dse,\
    loop-mssa(licm),adce,simplifycfg,instcombine)";

pub fn lower(lowering: &Lowering, target: Spirv) -> Result<Binary, Error> {
    let Lowering { module, kernel, .. } = lowering;
    let explain = |Refusal { deed, help }| {
        let name = &kernel.name;
        Error::Unsupported(format!("kernel `{name}` {deed}\nhelp: {help}"))
    };
    position::allocate_group_arrays(module, target.max_group_items)?;
    atomics::expand(lowering, &ATOMICS)?;
    // The closure arrives as an array of words.
    alignment::enforce(lowering, 8);
    let groups = groups::expand(lowering, target)?;
    print::expand(module, target.features).map_err(explain)?;
    module.link_text(include_str!("../strings.ll"));
    module.run("always-inline,function(scalarizer)");
    maths::canonicalise(module);
    sign_gamma(module);
    stragglers::keep_in_step(module, target);
    groups::expand_barriers(module, &groups);
    let entry = entry::add(lowering, target, &groups);

    module.internalize(|name| name == entry.name());
    module.run(OPTIMISE);
    tables::make_private(module, entry, target.features);
    legalise::run(module, entry, target).map_err(explain)?;
    lowering.reach(Stage::Optimised)?;
    let width = width::choose(lowering, entry, target, groups.sub_group_size);
    let code = emit::kernel(lowering, entry, target, width).map_err(explain)?;
    lowering.show(Stage::Assembly, || code.to_string());
    let code =
        code.to_bytes().ok_or_else(|| explain(Refusal::of("an instruction of 64 Ki words")))?;
    let entry = entry.name();
    Ok(Binary { code, entry, sub_group_size: groups.sub_group_size, ..Binary::default() })
}

/// Gives `tgamma` its sign where it underflows, which OpenCL leaves to the driver.
fn sign_gamma(module: &Module) {
    let functions = maths::in_use(module).into_iter();
    let gammas = functions.filter(|(_, symbol)| symbol.starts_with("tgamma"));
    for call in gammas.flat_map(|(function, _)| function.calls()) {
        let builder = &Builder::before(call);
        let x = Real { builder, value: call.operand(0) };
        let gamma = x.with(builder.call(call.callee().expect("it is a call"), &[x.value]));
        // Below zero it is negative where the floor is odd.
        let half = x.with_intrinsic("floor", &[]) * 0.5;
        let is_odd = half.with_intrinsic("floor", &[]).less_than(half);
        let is_lost = builder.and(is_odd, gamma.equals(x.constant(0.0)));
        call.replace(x.constant(-0.0).when(is_lost, gamma).value);
    }
}

/// Something in a kernel that the device cannot run.
struct Refusal {
    /// What the kernel does, as the rest of a sentence.
    deed: String,
    help: &'static str,
}

impl Refusal {
    fn new(deed: impl Into<String>, help: &'static str) -> Self {
        Self { deed: deed.into(), help }
    }

    /// For code that no rule covers.
    fn of(code: impl std::fmt::Display) -> Self {
        let help = "run it on another back end, and please report it with the source";
        Self::new(format!("needs `{code}`, which falx cannot express in SPIR-V"), help)
    }
}
