//! What differs between the processors' instruction sets.

use crate::ir::{Builder, Machine, Module, Type, Value, may_fail_with_long_sve};
use falx_image::Isa;

pub fn machine(isa: Isa) -> Machine {
    let x86 = |level| Machine::new("x86_64-unknown-unknown-elf", level, "");
    let arm = |features| Machine::new("aarch64-unknown-unknown-elf", "generic", features);
    match isa {
        Isa::Sse2 => x86("x86-64"),
        Isa::Avx2 => x86("x86-64-v3"),
        Isa::Avx512 => x86("x86-64-v4"),
        Isa::Neon => arm("+v8a,+neon"),
        Isa::Sve | Isa::Sve256 | Isa::Sve512 => arm("+v8.2a,+neon,+fullfp16,+sve"),
    }
}

/// Readies the module's functions for the optimiser and the code generator of this level.
pub fn tune(module: &Module, isa: Isa) {
    if isa == Isa::Sve {
        suit_any_sve(module);
    }
    let vector_bits = (32 * isa.lanes()).to_string();
    for function in module.definitions() {
        function.set_string_attribute("min-legal-vector-width", &vector_bits);
        function.set_string_attribute("prefer-vector-width", &vector_bits);
        // Windows has no red zone, and commits a stack one guard page at a time.
        function.set_string_attribute("probe-stack", "inline-asm");
        function.add_attributes("noredzone nounwind");
        // Knowing the length of SVE's vectors, LLVM keeps those of a fixed length in them.
        if has_long_sve(isa) {
            function.set_vector_scale(isa.lanes() / 4..=isa.lanes() / 4);
        }
    }
}

pub fn has_long_sve(isa: Isa) -> bool {
    matches!(isa, Isa::Sve256 | Isa::Sve512)
}

/// Keeps the length of SVE's vectors from a code generator that could abort for knowing it.
pub fn shorten_sve(module: &Module) {
    if module.definitions().into_iter().flat_map(Value::instructions).any(may_fail_with_long_sve) {
        suit_any_sve(module);
    }
}

fn suit_any_sve(module: &Module) {
    let accesses = module.declarations().into_iter().flat_map(Value::calls);
    accesses.for_each(|call| _ = split_masked_access(module, call));
    module.definitions().into_iter().for_each(|function| function.set_vector_scale(1..=16));
}

/// With vectors of 128 bits, LLVM gives SVE's predicates only to an access of just that size. A longer
/// one would get a branch for each element.
fn split_masked_access(module: &Module, call: Value) -> Option<()> {
    let name = call.callee_name()?;
    let kind = name.strip_prefix("llvm.masked.")?.split('.').next()?;
    let (data, address, mask) = match (kind, &call.arguments()[..]) {
        ("load", &[address, mask, otherwise]) => (otherwise, address, mask),
        ("store", &[data, address, mask]) => (data, address, mask),
        _ => return None,
    };
    let (element, lanes) = (data.ty().scalar(), data.ty().lanes());
    let bits = if element.is_int() { element.bits() } else { 8 * module.size_of(element) as u32 };
    let length = [8, 16, 32, 64].contains(&bits).then(|| 128 / bits)?;
    (lanes > length && lanes.is_power_of_two()).then_some(())?;

    let (b, piece) = (Builder::before(call), element.vector(length));
    let (is_load, name) = (kind == "load", format!("llvm.masked.{kind}.{}.p0", piece.mangled()));
    let access = |first: u32| {
        let [data, mask] = [data, mask].map(|whole| b.shuffle(whole, whole, first..first + length));
        let address = b.index(element, address, &[Value::i32(first)]);
        match is_load {
            true => b.call_named(&name, piece, &[address, mask, data]),
            false => b.call_named(&name, Type::void(), &[data, address, mask]),
        }
    };
    let pieces: Vec<_> = (0..lanes).step_by(length as usize).map(access).collect();
    call.replace(if is_load { b.concatenate(pieces) } else { pieces[0] });
    Some(())
}

/// The instruction after which stores that bypass the caches have landed.
pub fn store_fence(module: &Module) -> &'static str {
    match module.triple().starts_with("x86_64") {
        true => "call void @llvm.x86.sse.sfence()",
        false => "fence seq_cst",
    }
}
