//! Basic blocks.

use super::{Builder, Opcode, Value, collect, context};
use llvm_sys::core::*;
use llvm_sys::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn function(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockParent(self.0)))
    }

    /// The block as an operand of a branch.
    pub fn as_value(self) -> Value {
        Value(ffi!(LLVMBasicBlockAsValue(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        collect(ffi!(LLVMGetFirstInstruction(self.0)), LLVMGetNextInstruction, Value)
    }

    pub fn first(self) -> Option<Value> {
        Value::nullable(ffi!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn phis(self) -> Vec<Value> {
        std::iter::successors(self.first(), |phi| phi.next())
            .take_while(|phi| phi.is(Opcode::LLVMPHI))
            .collect()
    }

    pub fn terminator(self) -> Value {
        Value(ffi!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> Vec<Block> {
        let end = self.terminator().0;
        (0..ffi!(LLVMGetNumSuccessors(end))).map(|i| Self(ffi!(LLVMGetSuccessor(end, i)))).collect()
    }

    pub fn predecessors(self) -> Vec<Block> {
        Value(ffi!(LLVMBasicBlockAsValue(self.0))).users().into_iter().map(Value::block).collect()
    }

    pub fn move_to_end_of(self, function: Value) {
        ffi!(LLVMRemoveBasicBlockFromParent(self.0));
        ffi!(LLVMAppendExistingBasicBlock(function.0, self.0));
    }

    /// A new, empty block that stands just before this one.
    pub fn insert_before(self) -> Block {
        Self(ffi!(LLVMInsertBasicBlockInContext(context(), self.0, c"".as_ptr())))
    }

    /// Has it go on to `new` wherever it went on to `old`. No phi changes.
    pub fn redirect(self, old: Block, new: Block) {
        for (index, _) in (0..).zip(self.successors()).filter(|own| own.1 == old) {
            ffi!(LLVMSetSuccessor(self.terminator().0, index, new.0));
        }
    }

    /// Moves everything before `instruction` to a new block, which takes over the predecessors and
    /// is returned without a terminator. The phis of the successors stay valid.
    pub fn split_off_head(self, instruction: Value) -> Block {
        let head = self.insert_before();
        self.predecessors().into_iter().for_each(|predecessor| predecessor.redirect(self, head));
        let builder = Builder::at_end(head);
        while let Some(first) = self.first().filter(|&first| first != instruction) {
            builder.take(first);
        }
        head
    }
}
