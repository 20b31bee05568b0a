//! Making instructions.

use super::context;
use super::{Block, IntPredicate, Module, Opcode, Ordering, RealPredicate, RmwOp, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;
use std::mem::ManuallyDrop;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder(pub(super) LLVMBuilderRef);

macro_rules! binary_operations {
    ($($name:ident: $opcode:ident,)*) => {
        $(pub fn $name(&self, a: Value, b: Value) -> Value { self.binary(Opcode::$opcode, a, b) })*
    };
}

/// Positions.
impl Builder {
    pub(super) fn new() -> Self {
        Self(ffi!(LLVMCreateBuilderInContext(context())))
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self::new();
        builder.move_to(block);
        builder
    }

    pub fn before(instruction: Value) -> Self {
        let builder = Self::new();
        ffi!(LLVMPositionBuilderBefore(builder.0, instruction.0));
        builder
    }

    /// Before the first instruction of `block` that is no phi.
    pub fn at_start(block: Block) -> Self {
        let first = block.phis().last().map_or(block.first(), |phi| phi.next());
        first.map_or_else(|| Self::at_end(block), Self::before)
    }

    pub fn move_to(&self, block: Block) {
        ffi!(LLVMPositionBuilderAtEnd(self.0, block.0));
    }

    pub fn block(&self) -> Block {
        Block(ffi!(LLVMGetInsertBlock(self.0)))
    }

    /// A new, empty block in the same function.
    pub fn new_block(&self) -> Block {
        self.block().function().append_block()
    }

    /// Moves an instruction here.
    pub fn take(&self, instruction: Value) {
        ffi!(LLVMInstructionRemoveFromParent(instruction.0));
        ffi!(LLVMInsertIntoBuilder(self.0, instruction.0));
    }

    /// Copies an instruction here, with other [inputs](Value::inputs).
    pub fn copy(&self, instruction: Value, inputs: &[Value]) -> Value {
        let copy = Value(ffi!(LLVMInstructionClone(instruction.0)));
        for (index, &input) in inputs.iter().enumerate() {
            copy.set_operand(index, input);
        }
        ffi!(LLVMInsertIntoBuilder(self.0, copy.0));
        copy
    }
}

/// Control flow.
impl Builder {
    pub fn jump(&self, to: Block) {
        ffi!(LLVMBuildBr(self.0, to.0));
    }

    pub fn branch(&self, condition: Value, yes: Block, no: Block) {
        ffi!(LLVMBuildCondBr(self.0, condition.0, yes.0, no.0));
    }

    pub fn switch(&self, value: Value, default: Block, cases: &[(Value, Block)]) {
        let switch = ffi!(LLVMBuildSwitch(self.0, value.0, default.0, cases.len() as u32));
        for (case, block) in cases {
            ffi!(LLVMAddCase(switch, case.0, block.0));
        }
    }

    pub fn ret(&self, value: Option<Value>) {
        ffi!(LLVMBuildRet(self.0, value.map_or(std::ptr::null_mut(), |value| value.0)));
    }

    /// Tells the optimiser that `condition` holds here.
    pub fn assume(&self, condition: Value) {
        self.call_named("llvm.assume", Type::void(), &[condition]);
    }

    pub fn unreachable(&self) {
        ffi!(LLVMBuildUnreachable(self.0));
    }

    /// Builds `condition ? yes() : no()` with branches, at the end of a block. The result is that
    /// of the arm that ran, if both give one.
    pub fn choose(
        &self,
        condition: Value,
        yes: impl FnOnce() -> Option<Value>,
        no: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        let [yes_block, no_block, join] = [(); 3].map(|()| self.new_block());
        self.branch(condition, yes_block, no_block);
        self.move_to(yes_block);
        let yes = (yes(), self.block());
        self.jump(join);
        self.move_to(no_block);
        let no = (no(), self.block());
        self.jump(join);
        self.move_to(join);

        let (yes_value, no_value) = (yes.0?, no.0?);
        let phi = Value(ffi!(LLVMBuildPhi(self.0, yes_value.ty().0, UNNAMED)));
        phi.add_incoming(yes_value, yes.1);
        phi.add_incoming(no_value, no.1);
        Some(phi)
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        let signature = function.content_type().0;
        Value(ffi!(LLVMBuildCall2(self.0, signature, function.0, start, count, UNNAMED)))
    }

    /// Calls the function `name`, which is declared to fit if it is new.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let module =
            ManuallyDrop::new(Module(ffi!(LLVMGetGlobalParent(self.block().function().0))));
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(module.declare(name, result.function(&parameters)), arguments)
    }

    /// Calls the intrinsic `llvm.NAME` that is overloaded on, and returns, its first argument's type.
    pub fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        let ty = arguments[0].ty();
        self.call_named(&format!("llvm.{name}.{}", ty.mangled()), ty, arguments)
    }
}

/// Arithmetic.
impl Builder {
    binary_operations! {
        add: LLVMAdd, sub: LLVMSub, mul: LLVMMul, and: LLVMAnd, or: LLVMOr, xor: LLVMXor,
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.0, opcode, a.0, b.0, UNNAMED)))
    }

    pub fn not(&self, value: Value) -> Value {
        self.xor(value, value.ty().constant(-1))
    }

    pub fn negate_real(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFNeg(self.0, value.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.0, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn bitcast(&self, value: Value, to: Type) -> Value {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    /// Truncates an integer or extends it with zeros.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildIntCast2(self.0, value.0, to.0, 0, UNNAMED)))
    }

    pub fn compare(&self, predicate: IntPredicate, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.0, predicate, a.0, b.0, UNNAMED)))
    }

    pub fn equal(&self, a: Value, b: Value) -> Value {
        self.compare(IntPredicate::LLVMIntEQ, a, b)
    }

    pub fn compare_real(&self, predicate: RealPredicate, a: Value, b: Value) -> Value {
        Value(ffi!(LLVMBuildFCmp(self.0, predicate, a.0, b.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.0, condition.0, yes.0, no.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.0, value.0, UNNAMED)))
    }
}

/// Vectors and aggregates.
impl Builder {
    pub fn extract_dynamic(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(self.0, vector.0, index.0, UNNAMED)))
    }

    /// An element of a vector, an array or a structure.
    pub fn extract(&self, whole: Value, index: u32) -> Value {
        if whole.ty().is_vector() {
            self.extract_dynamic(whole, Value::i32(index))
        } else {
            Value(ffi!(LLVMBuildExtractValue(self.0, whole.0, index, UNNAMED)))
        }
    }

    /// A vector, an array or a structure with one element changed.
    pub fn insert(&self, whole: Value, index: u32, element: Value) -> Value {
        Value(if whole.ty().is_vector() {
            ffi!(LLVMBuildInsertElement(self.0, whole.0, element.0, Value::i32(index).0, UNNAMED))
        } else {
            ffi!(LLVMBuildInsertValue(self.0, whole.0, element.0, index, UNNAMED))
        })
    }

    /// A vector, an array or a structure of these elements.
    pub fn compose(&self, ty: Type, elements: impl IntoIterator<Item = Value>) -> Value {
        (0..).zip(elements).fold(ty.poison(), |whole, (i, element)| self.insert(whole, i, element))
    }

    /// Picks elements from `a` followed by `b`.
    pub fn shuffle(&self, a: Value, b: Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let picks = Value::vector(picks.into_iter().map(Value::i32));
        Value(ffi!(LLVMBuildShuffleVector(self.0, a.0, b.0, picks.0, UNNAMED)))
    }

    /// Joins vectors of one type, whose number is a power of two.
    pub fn concatenate(&self, mut pieces: Vec<Value>) -> Value {
        while pieces.len() > 1 {
            let join = |pair: &[Value]| self.shuffle(pair[0], pair[1], 0..2 * pair[0].ty().lanes());
            pieces = pieces.chunks(2).map(join).collect();
        }
        pieces[0]
    }

    pub fn splat(&self, value: Value, lanes: u32) -> Value {
        let first = self.insert(value.ty().vector(lanes).poison(), 0, value);
        self.shuffle(first, first.ty().poison(), (0..lanes).map(|_| 0))
    }
}

/// Memory.
impl Builder {
    /// A stack slot at the top of the function, wherever the builder is.
    pub fn variable(&self, ty: Type) -> Value {
        let top = Self::at_start(self.block().function().entry());
        Value(ffi!(LLVMBuildAlloca(top.0, ty.0, UNNAMED)))
    }

    /// Asks for the line at `address`, which need not be valid.
    pub fn prefetch(&self, address: Value) {
        let [read, into_every_cache, data] = [0, 3, 1].map(Value::i32);
        self.call_named("llvm.prefetch.p0", Type::void(), &[address, read, into_every_cache, data]);
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(ffi!(LLVMBuildLoad2(self.0, ty.0, address.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, address: Value) -> Value {
        Value(ffi!(LLVMBuildStore(self.0, value.0, address.0)))
    }

    pub fn index(&self, ty: Type, address: Value, indices: &[Value]) -> Value {
        let (start, count) = (indices.as_ptr().cast_mut().cast(), indices.len() as u32);
        Value(ffi!(LLVMBuildGEP2(self.0, ty.0, address.0, start, count, UNNAMED)))
    }

    /// `address` plus a number of bytes.
    pub fn offset(&self, address: Value, bytes: Value) -> Value {
        self.index(Type::int(8), address, &[bytes])
    }

    /// The first address from `address` on that is a multiple of `align`, a power of two.
    pub fn align_up(&self, address: Value, align: u64) -> Value {
        let number = self.cast(Opcode::LLVMPtrToInt, address, Type::int(64));
        self.offset(address, self.and(self.sub(Value::i64(0), number), Value::i64(align - 1)))
    }

    /// Copies between blocks of memory that do not overlap.
    pub fn copy_bytes(&self, to: Value, from: Value, bytes: u64) -> Value {
        let arguments = [to, from, Value::i64(bytes), Value::bool(false)];
        self.call_named("llvm.memcpy.p0.p0.i64", Type::void(), &arguments)
    }

    /// Makes a load or a store atomic.
    pub fn make_atomic(&self, access: Value, order: Ordering, scope: &str) -> Value {
        ffi!(LLVMSetOrdering(access.0, order));
        ffi!(LLVMSetAtomicSyncScopeID(access.0, scope_id(scope)));
        access
    }

    pub fn fence(&self, order: Ordering, scope: &str) {
        ffi!(LLVMBuildFenceSyncScope(self.0, order, scope_id(scope), UNNAMED));
    }

    pub fn atomic_update(
        &self,
        operation: RmwOp,
        [address, operand]: [Value; 2],
        order: Ordering,
        scope: &str,
    ) -> Value {
        let scope = scope_id(scope);
        Value(ffi!(LLVMBuildAtomicRMWSyncScope(
            self.0, operation, address.0, operand.0, order, scope
        )))
    }

    /// Returns the old value.
    pub fn compare_exchange(
        &self,
        [address, expected, desired]: [Value; 3],
        [success, failure]: [Ordering; 2],
        scope: &str,
    ) -> Value {
        let build = LLVMBuildAtomicCmpXchgSyncScope;
        let scope = scope_id(scope);
        let pair = ffi!(build(self.0, address.0, expected.0, desired.0, success, failure, scope));
        self.extract(Value(pair), 0)
    }
}

fn scope_id(name: &str) -> u32 {
    ffi!(LLVMGetSyncScopeID(context(), name.as_ptr().cast(), name.len()))
}

impl Drop for Builder {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.0));
    }
}
