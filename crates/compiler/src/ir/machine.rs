//! Target machines: LLVM's own passes, and code generation.

use super::{Module, Value, c_string, check, release, take_buffer, take_message};
use llvm_sys::core::LLVMSetTarget;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::Once;

pub struct Machine {
    raw: LLVMTargetMachineRef,
    triple: CString,
}

fn find_target(triple: &str) -> Result<LLVMTargetRef, String> {
    // Each back end takes time to start, so only the one that is asked for does.
    macro_rules! start {
            ($($step:path)*) => {{
                static STARTED: Once = Once::new();
                STARTED.call_once(|| ffi!({ $($step();)* }))
            }};
        }
    match triple.split('-').next() {
        Some("x86_64") => start!(
            LLVMInitializeX86TargetInfo LLVMInitializeX86Target
            LLVMInitializeX86TargetMC LLVMInitializeX86AsmPrinter
        ),
        Some("aarch64") => start!(
            LLVMInitializeAArch64TargetInfo LLVMInitializeAArch64Target
            LLVMInitializeAArch64TargetMC LLVMInitializeAArch64AsmPrinter
        ),
        _ => start!(
            LLVMInitializeNVPTXTargetInfo LLVMInitializeNVPTXTarget
            LLVMInitializeNVPTXTargetMC LLVMInitializeNVPTXAsmPrinter
            release::configure_nvptx
        ),
    }
    let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
    if ffi!(LLVMGetTargetFromTriple(c_string(triple).as_ptr(), &mut target, &mut message)) == 0 {
        return Ok(target);
    }
    take_message(message);
    Err(format!(
        "this build of falx-jit leaves out the code generator for {triple}, to be small; use one that \
         was built with the system's LLVM, or compile ahead of time with falx++"
    ))
}

impl Machine {
    /// Fails if the code generator for a processor, such as `aarch64`, has been left out.
    pub fn require(architecture: &str) -> Result<(), String> {
        find_target(architecture).map(drop)
    }

    pub fn new(triple: &str, cpu: &str, features: &str) -> Self {
        let target = find_target(triple).unwrap_or_else(|why| panic!("{why}"));
        let triple = c_string(triple);
        let raw = ffi!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            c_string(cpu).as_ptr(),
            c_string(features).as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelSmall,
        ));
        Self { raw, triple }
    }

    /// Gives the module this machine's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        ffi!(LLVMSetTarget(module.0, self.triple.as_ptr()));
        let layout = ffi!(LLVMCreateTargetDataLayout(self.raw));
        ffi!(LLVMSetModuleDataLayout(module.0, layout));
        ffi!(LLVMDisposeTargetData(layout));
    }

    /// Runs passes, written as for `opt`, with this machine's costs.
    pub fn run(&self, module: &Module, passes: &str) {
        run_passes(Unit::Module(module), passes, self.raw, Loops::Unroll);
    }

    /// As [`Machine::run`], on one function.
    pub fn run_on(&self, function: Value, passes: &str) {
        run_passes(Unit::Function(function), passes, self.raw, Loops::Unroll);
    }

    /// As [`Machine::run`], with LLVM's own vectorisers on in the default pipelines.
    pub fn run_vectorising(&self, module: &Module, passes: &str) {
        run_passes(Unit::Module(module), passes, self.raw, Loops::Vectorise);
    }

    /// As [`Machine::run`], but the default pipelines unroll no loop.
    pub fn run_without_unrolling(&self, module: &Module, passes: &str) {
        run_passes(Unit::Module(module), passes, self.raw, Loops::Leave);
    }

    pub fn object(&self, module: &Module) -> Result<Vec<u8>, String> {
        self.emit(module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    pub fn assembly(&self, module: &Module) -> Result<Vec<u8>, String> {
        self.emit(module, LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    fn emit(&self, module: &Module, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, String> {
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let emit = LLVMTargetMachineEmitToMemoryBuffer;
        if ffi!(emit(self.raw, module.0, kind, &mut message, &mut buffer)) != 0 {
            return Err(take_message(message));
        }
        let code = take_buffer(buffer);
        check(false).map(|()| code)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        ffi!(LLVMDisposeTargetMachine(self.raw));
    }
}

impl Module {
    /// Runs passes, written as for `opt`, for no particular machine.
    pub fn run(&self, passes: &str) {
        run_passes(Unit::Module(self), passes, ptr::null_mut(), Loops::Unroll);
    }
}

/// What the default pipelines may do with loops.
#[derive(Clone, Copy, PartialEq)]
enum Loops {
    Leave,
    Unroll,
    Vectorise,
}

/// What passes run on.
#[derive(Clone, Copy)]
enum Unit<'a> {
    Module(&'a Module),
    Function(Value),
}

fn run_passes(unit: Unit, passes: &str, machine: LLVMTargetMachineRef, loops: Loops) {
    let vectorise = loops == Loops::Vectorise;
    // Named alone, `instcombine` aborts unless one round reaches a fixed point.
    let passes = passes.replace("instcombine", "instcombine<no-verify-fixpoint>");
    let passes = release::spell_passes(passes);
    let options = ffi!(LLVMCreatePassBuilderOptions());
    ffi!(LLVMPassBuilderOptionsSetLoopVectorization(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetLoopInterleaving(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetSLPVectorization(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetLoopUnrolling(options, (loops != Loops::Leave).into()));
    let text = c_string(&passes);
    let error = match unit {
        Unit::Module(module) => ffi!(LLVMRunPasses(module.0, text.as_ptr(), machine, options)),
        Unit::Function(one) => {
            ffi!(LLVMRunPassesOnFunction(one.0, text.as_ptr(), machine, options))
        }
    };
    ffi!(LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        panic!("bad pass list `{passes}`: {text}");
    }
    release::after_passes(|| match unit {
        Unit::Module(module) => module.definitions(),
        Unit::Function(one) => vec![one],
    });
}
