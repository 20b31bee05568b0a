//! Target machines: LLVM's own passes, and code generation.

use super::{Module, Value, c_string, check, take_buffer, take_message};
use llvm_sys::core::LLVMSetTarget;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::Once;

pub struct Machine {
    raw: LLVMTargetMachineRef,
    triple: CString,
}

impl Machine {
    pub fn new(triple: &str, cpu: &str, features: &str) -> Self {
        static TARGETS: Once = Once::new();
        TARGETS.call_once(|| {
            ffi!({
                LLVMInitializeX86TargetInfo();
                LLVMInitializeX86Target();
                LLVMInitializeX86TargetMC();
                LLVMInitializeX86AsmPrinter();
                LLVMInitializeNVPTXTargetInfo();
                LLVMInitializeNVPTXTarget();
                LLVMInitializeNVPTXTargetMC();
                LLVMInitializeNVPTXAsmPrinter();
            })
        });
        let triple = c_string(triple);
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = ffi!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message));
        assert_eq!(failed, 0, "{}", take_message(message));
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
        run_passes(LLVMRunPasses, module.0, passes, self.raw, Loops::Unroll);
    }

    /// As [`Machine::run`], on one function.
    pub fn run_on(&self, function: Value, passes: &str) {
        run_passes(LLVMRunPassesOnFunction, function.0, passes, self.raw, Loops::Unroll);
    }

    /// As [`Machine::run`], with LLVM's own vectorisers on in the default pipelines.
    pub fn run_vectorising(&self, module: &Module, passes: &str) {
        run_passes(LLVMRunPasses, module.0, passes, self.raw, Loops::Vectorise);
    }

    /// As [`Machine::run`], but the default pipelines unroll no loop.
    pub fn run_without_unrolling(&self, module: &Module, passes: &str) {
        run_passes(LLVMRunPasses, module.0, passes, self.raw, Loops::Leave);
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
        run_passes(LLVMRunPasses, self.0, passes, ptr::null_mut(), Loops::Unroll);
    }
}

/// What the default pipelines may do with loops.
#[derive(Clone, Copy, PartialEq)]
enum Loops {
    Leave,
    Unroll,
    Vectorise,
}

type Runner<Unit> = unsafe extern "C" fn(
    Unit,
    *const c_char,
    LLVMTargetMachineRef,
    LLVMPassBuilderOptionsRef,
) -> LLVMErrorRef;

fn run_passes<Unit>(
    run: Runner<Unit>,
    unit: Unit,
    passes: &str,
    machine: LLVMTargetMachineRef,
    loops: Loops,
) {
    let vectorise = loops == Loops::Vectorise;
    // Named alone, `instcombine` aborts unless one round reaches a fixed point.
    let passes = passes.replace("instcombine", "instcombine<no-verify-fixpoint>");
    let options = ffi!(LLVMCreatePassBuilderOptions());
    ffi!(LLVMPassBuilderOptionsSetLoopVectorization(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetLoopInterleaving(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetSLPVectorization(options, vectorise.into()));
    ffi!(LLVMPassBuilderOptionsSetLoopUnrolling(options, (loops != Loops::Leave).into()));
    let error = ffi!(run(unit, c_string(&passes).as_ptr(), machine, options));
    ffi!(LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        panic!("bad pass list `{passes}`: {text}");
    }
}
