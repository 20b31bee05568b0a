//! Debug information: where instructions come from, and which memory holds a named variable.

use super::metadata::{self, as_value, operand, operands};
use super::{Type, Value, copy_text};
use llvm_sys::LLVMDbgRecordKind;
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::collections::HashSet;
use std::iter::successors;
use std::path::{Path, PathBuf};

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// Absolute, or relative to where the compiler ran.
    pub file: String,
    pub number: u32,
    /// Always absolute.
    pub path: PathBuf,
}

/// A function as its source has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subprogram(LLVMMetadataRef);

fn present<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

/// The name of a scope's file, and the folder that it is relative to.
fn file_of(scope: LLVMMetadataRef) -> Option<[String; 2]> {
    let file = present(ffi!(LLVMDIScopeGetFile(scope)))?;
    Some([LLVMDIFileGetFilename, LLVMDIFileGetDirectory].map(|get| {
        let mut length = 0;
        copy_text(ffi!(get(file, &mut length)), length as usize)
    }))
}

fn function_around(scope: LLVMMetadataRef) -> Option<Subprogram> {
    let is_function = |&scope: &_| {
        matches!(ffi!(LLVMGetMetadataKind(scope)), LLVMMetadataKind::LLVMDISubprogramMetadataKind)
    };
    successors(Some(scope), |&block| operand(block, 1)).find(is_function).map(Subprogram)
}

fn line_in(scope: LLVMMetadataRef, number: u32) -> Option<Line> {
    let [file, folder] = file_of(scope)?;
    let path = Path::new(&folder).join(&file);
    // clang splits an absolute path after the part that it shares with the working directory.
    let unit = function_around(scope).and_then(|function| file_of(operand(function.0, 5)?));
    let is_near = unit.is_some_and(|[_, working]| working == folder);
    Some(Line { file: if is_near { file } else { path.display().to_string() }, number, path })
}

impl Subprogram {
    pub fn line(self) -> Option<Line> {
        line_in(self.0, ffi!(LLVMDISubprogramGetLine(self.0)))
    }

    /// Whether it was compiled with optimisation. The C API tells only in print.
    pub fn is_optimised(self) -> bool {
        as_value(self.0).to_string().contains("DISPFlagOptimized")
    }

    /// Takes a node off the list of those that it retains, which must all be local to it.
    fn disown(self, node: LLVMMetadataRef) {
        const RETAINED: usize = 7;
        let Some(list) = operand(self.0, RETAINED) else { return };
        let others = metadata::node(&Vec::from_iter(operands(list).filter(|&other| other != node)));
        ffi!(LLVMReplaceMDNodeOperandWith(as_value(self.0).0, RETAINED as u32, others));
    }
}

/// Instructions.
impl Value {
    fn locations(self) -> impl Iterator<Item = LLVMMetadataRef> {
        let first = present(ffi!(LLVMInstructionGetDebugLoc(self.0)));
        successors(first, |&inner| present(ffi!(LLVMDILocationGetInlinedAt(inner))))
    }

    /// Its line, and then those of the calls that it was inlined through.
    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.locations().filter_map(|location| {
            line_in(ffi!(LLVMDILocationGetScope(location)), ffi!(LLVMDILocationGetLine(location)))
        })
    }

    /// The function in which the last of its [lines](Value::lines) is.
    pub fn outermost_subprogram(self) -> Option<Subprogram> {
        function_around(ffi!(LLVMDILocationGetScope(self.locations().last()?)))
    }

    pub fn set_location_of(self, other: Self) {
        ffi!(LLVMInstructionSetDebugLoc(self.0, LLVMInstructionGetDebugLoc(other.0)));
    }

    fn declarations(self) -> impl Iterator<Item = LLVMDbgRecordRef> {
        let first = present(ffi!(LLVMGetFirstDbgRecord(self.0)));
        successors(first, |&record| present(ffi!(LLVMGetNextDbgRecord(record)))).filter(|&record| {
            matches!(ffi!(LLVMDbgRecordGetKind(record)), LLVMDbgRecordKind::LLVMDbgRecordDeclare)
        })
    }

    /// The addresses of the variables that are declared just before it.
    pub fn declared_addresses(self) -> Vec<Self> {
        let address = |record| Self::nullable(ffi!(LLVMDbgVariableRecordGetValue(record, 0)));
        self.declarations().filter_map(address).collect()
    }
}

/// Functions.
impl Value {
    pub fn subprogram(self) -> Option<Subprogram> {
        present(ffi!(LLVMGetSubprogram(self.0))).map(Subprogram)
    }

    pub fn set_subprogram(self, subprogram: Subprogram) {
        ffi!(LLVMSetSubprogram(self.0, subprogram.0));
    }

    /// Takes the types of its variables out of the functions that define them. gdb sees no members
    /// in a type whose function has no code, as the one around a kernel's lambda has none.
    pub fn hoist_local_types(self) {
        use LLVMMetadataKind::*;
        let records = self.instructions().into_iter().flat_map(Self::declarations);
        let mut pending: Vec<_> =
            records.map(|record| ffi!(LLVMDbgVariableRecordGetVariable(record))).collect();
        let (mut seen, mut local) = (HashSet::new(), Vec::new());
        while let Some(node) = pending.pop() {
            let kind = ffi!(LLVMGetMetadataKind(node));
            let leads_to_types = matches!(
                kind,
                LLVMDILocalVariableMetadataKind
                    | LLVMDIDerivedTypeMetadataKind
                    | LLVMDICompositeTypeMetadataKind
                    | LLVMMDTupleMetadataKind
            );
            if !leads_to_types || !seen.insert(node) {
                continue;
            }
            let is_in_function = |scope| {
                let kind = ffi!(LLVMGetMetadataKind(scope));
                matches!(kind, LLVMDISubprogramMetadataKind | LLVMDILexicalBlockMetadataKind)
            };
            if matches!(kind, LLVMDICompositeTypeMetadataKind)
                && operand(node, 1).is_some_and(is_in_function)
            {
                local.push(node);
            }
            pending.extend(operands(node));
        }
        for node in local {
            operand(node, 1).and_then(function_around).inspect(|function| function.disown(node));
            ffi!(LLVMReplaceMDNodeOperandWith(as_value(node).0, 1, std::ptr::null_mut()));
        }
    }

    /// What a parameter points to, if the caller makes a copy of that for the call.
    pub fn passed_by_value(self, parameter: usize) -> Option<Type> {
        let kind = super::value::attribute_kind("byval");
        let found = ffi!(LLVMGetEnumAttributeAtIndex(self.0, parameter as u32 + 1, kind));
        Some(Type(ffi!(LLVMGetTypeAttributeValue(present(found)?))))
    }
}
