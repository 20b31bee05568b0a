//! A thin layer over LLVM's C API, and the only `unsafe` code in the compiler.
//!
//! Each thread has one context, which lasts as long as the process. [`Value`], [`Block`] and
//! [`Type`] are plain handles into it, as in LLVM itself. The layer does not track their lives: a
//! handle must not be used once its object is erased or its [`Module`] dropped, and an accessor
//! for one kind of value must not be given another. That is why none of this is public.

/// Calls LLVM.
macro_rules! ffi {
    ($call:expr) => {{
        // SAFETY: the arguments are handles of this thread's context, which callers keep alive and
        // of the right kind as the module's documentation demands, or borrows that outlast the call.
        unsafe { $call }
    }};
}

mod block;
mod builder;
pub mod builtins;
mod debug;
mod declarations;
pub mod demangle;
pub mod flow;
pub mod libm;
mod lines;
mod machine;
mod memory;
mod metadata;
mod module;
pub mod real;
mod reflect;
mod release;
mod types;
mod value;

pub use block::Block;
pub use builder::Builder;
pub use builtins::Builtin;
pub use debug::SourcePlace;
pub use declarations::{Declaration, Declared};
pub use lines::Line;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as RmwOp, LLVMIntPredicate as IntPredicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate,
};
pub use machine::Machine;
pub use module::Module;
pub use release::{may_fail_with_long_sve, version};
pub use types::Type;
pub use value::Value;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};

thread_local! {
    static CONTEXT: LLVMContextRef = {
        let context = ffi!(LLVMContextCreate());
        ffi!(LLVMContextSetDiagnosticHandler(context, Some(note_error), std::ptr::null_mut()));
        context
    };
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Without a handler, LLVM ends the process at the first error.
extern "C" fn note_error(info: LLVMDiagnosticInfoRef, _: *mut c_void) {
    if ffi!(LLVMGetDiagInfoSeverity(info)) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError {
        let text = take_message(ffi!(LLVMGetDiagInfoDescription(info)));
        ERRORS.with_borrow_mut(|errors| errors.push(text));
    }
}

/// Fails with what LLVM has reported since the last check, if that is anything or if `failed`.
fn check(failed: bool) -> Result<(), String> {
    let errors = ERRORS.take();
    if failed || !errors.is_empty() { Err(errors.join("\n")) } else { Ok(()) }
}

fn context() -> LLVMContextRef {
    CONTEXT.with(|context| *context)
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("the compiler's own strings have no NUL")
}

fn copy_bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if length == 0 {
        return Vec::new();
    }
    ffi!(std::slice::from_raw_parts(start.cast::<u8>(), length)).to_vec()
}

fn copy_text(start: *const c_char, length: usize) -> String {
    String::from_utf8_lossy(&copy_bytes(start, length)).into_owned()
}

fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}

fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes = copy_bytes(ffi!(LLVMGetBufferStart(buffer)), ffi!(LLVMGetBufferSize(buffer)));
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// Collects one of LLVM's linked lists, so that the caller may change it while going through.
fn collect<T, U>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
    wrap: impl Fn(*mut T) -> U,
) -> Vec<U> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(ffi!(next(item)))).map(wrap).collect()
}
