//! What differs between the processors' instruction sets.

use crate::ir::{Machine, Module};
use falx_image::Isa;

pub fn machine(isa: Isa) -> Machine {
    let level = match isa {
        Isa::Sse2 => "x86-64",
        Isa::Avx2 => "x86-64-v3",
        Isa::Avx512 => "x86-64-v4",
    };
    Machine::new("x86_64-unknown-unknown-elf", level, "")
}

/// Tells the optimiser and the code generator how to treat the module's functions.
pub fn tune(module: &Module, isa: Isa) {
    let vector_bits = (32 * isa.lanes()).to_string();
    for function in module.definitions() {
        function.set_string_attribute("min-legal-vector-width", &vector_bits);
        function.set_string_attribute("prefer-vector-width", &vector_bits);
        // Windows has no red zone, and commits a stack one guard page at a time.
        function.set_string_attribute("probe-stack", "inline-asm");
        function.add_attributes("noredzone nounwind");
    }
}

/// The instruction after which stores that bypass the caches have landed.
pub fn store_fence(module: &Module) -> &'static str {
    match module.triple().starts_with("x86_64") {
        true => "call void @llvm.x86.sse.sfence()",
        false => "fence seq_cst",
    }
}
