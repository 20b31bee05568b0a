//! Joint matrices: small matrices whose elements are spread over the work-items of a sub-group.
//!
//! The headers give each work-item room for a whole matrix, its *storage*, and leave all else to
//! built-ins. A [`Form`] says where the elements are. One form serves a whole kernel: that of the
//! target's matrix or vector units, or else [`plain`].

pub mod plain;

use super::collectives::not_constant;
use crate::Error;
use crate::analysis::cfg;
use crate::ir::{Builder, Builtin, IntPredicate::*, Module, Opcode::*, Type, Value, flow};

/// Tidies up after a form, and unrolls the loops that it has asked to have unrolled.
const TIDY: &str = "sroa,early-cse,instcombine,simplifycfg,loop(loop-rotate,loop-unroll-full),\
    sroa,early-cse,instcombine,simplifycfg";

/// `builtin::matrix_element`. As a factor, a `Float` need keep only the precision of TF32.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Half,
    Bfloat16,
    Float,
    Double,
    Int8,
    Uint8,
    Int32,
}

/// `matrix::use`.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    A,
    B,
    Accumulator,
}

/// `matrix::layout`, in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    RowMajor = 0,
    ColumnMajor = 1,
    /// Row-major, with the elements of as many rows side by side as fill 32 bits.
    Packed = 3,
}

impl Element {
    /// Its type in memory.
    pub fn ty(self) -> Type {
        match self {
            Self::Half => Type::half(),
            Self::Float => Type::float(),
            Self::Double => Type::double(),
            _ => Type::int(8 * self.bytes()),
        }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Int8 | Self::Uint8 => 1,
            Self::Half | Self::Bfloat16 => 2,
            Self::Float | Self::Int32 => 4,
            Self::Double => 8,
        }
    }

    /// How many fill 32 bits, or else one.
    pub fn per_word(self) -> u32 {
        (4 / self.bytes()).max(1)
    }

    /// The element that its sums are kept in.
    pub fn widened(self) -> Self {
        match self {
            Self::Half | Self::Bfloat16 => Self::Float,
            Self::Int8 | Self::Uint8 => Self::Int32,
            _ => self,
        }
    }

    /// Converts one, or a vector of them, to [`Element::widened`].
    pub fn widen(self, b: &Builder, value: Value) -> Value {
        let (wide, words) = (like(value, self.widened().ty()), like(value, Type::int(32)));
        match self {
            Self::Half => b.cast(LLVMFPExt, value, wide),
            Self::Bfloat16 => {
                b.bitcast(b.binary(LLVMShl, b.resize(value, words), words.constant(16)), wide)
            }
            Self::Int8 => b.cast(LLVMSExt, value, wide),
            Self::Uint8 => b.resize(value, wide),
            _ => value,
        }
    }

    /// The reverse, which rounds to nearest even.
    pub fn narrow(self, b: &Builder, value: Value) -> Value {
        let (own, words) = (like(value, self.ty()), like(value, Type::int(32)));
        match self {
            Self::Half => b.cast(LLVMFPTrunc, value, own),
            Self::Bfloat16 => {
                let bits = b.bitcast(value, words);
                let upper = |bits| b.binary(LLVMLShr, bits, words.constant(16));
                let bias = b.add(b.and(upper(bits), words.constant(1)), words.constant(0x7fff));
                let is_nan = b.compare_real(crate::ir::RealPredicate::LLVMRealUNO, value, value);
                b.resize(b.select(is_nan, words.constant(0x7fc0), upper(b.add(bits, bias))), own)
            }
            _ => value,
        }
    }
}

/// `element`, or a vector of as many as `value` has.
fn like(value: Value, element: Type) -> Type {
    if value.ty().is_vector() { element.vector(value.ty().lanes()) } else { element }
}

/// `x * y + sum`, for widened elements or vectors of them.
pub fn multiply_add(b: &Builder, x: Value, y: Value, sum: Value) -> Value {
    if sum.ty().scalar().is_int() {
        b.add(b.mul(x, y), sum)
    } else {
        b.intrinsic("fmuladd", &[x, y, sum])
    }
}

/// What `builtin::matrix_kind` encodes.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub rows: u32,
    pub columns: u32,
    pub element: Element,
    pub role: Use,
    pub code: u32,
}

impl Kind {
    /// That of the argument `index` of `call`.
    fn of(call: Value, index: usize) -> Result<Self, Error> {
        use Element::*;
        let decode = || {
            let code = call.operand(index).as_int()? as u32;
            let [rows, columns, element, role] = code.to_le_bytes().map(usize::from);
            let kind = Self {
                rows: rows as u32,
                columns: columns as u32,
                element: *[Half, Bfloat16, Float, Double, Int8, Uint8, Int32].get(element)?,
                role: *[Use::A, Use::B, Use::Accumulator].get(role)?,
                code,
            };
            (kind.size() != 0).then_some(kind)
        };
        decode().ok_or_else(|| not_constant(call))
    }

    pub fn size(self) -> u32 {
        self.rows * self.columns
    }
}

/// A matrix, as a work-item sees it.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub kind: Kind,
    pub storage: Value,
}

impl Matrix {
    pub fn of(call: Value, index: usize) -> Result<Self, Error> {
        Ok(Self { kind: Kind::of(call, index)?, storage: call.operand(index + 1) })
    }

    /// The address of an element of the storage.
    pub fn at(self, b: &Builder, index: Value) -> Value {
        b.index(self.kind.element.ty(), self.storage, &[index])
    }

    pub fn read(self, b: &Builder, index: Value) -> Value {
        b.load(self.kind.element.ty(), self.at(b, index))
    }
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub matrix: Matrix,
    pub memory: Value,
    /// In elements.
    pub stride: Value,
    pub layout: Value,
    pub is_load: bool,
}

impl Transfer {
    /// Its layout, if that is a constant.
    pub fn known_layout(&self) -> Option<Layout> {
        let all = [Layout::RowMajor, Layout::ColumnMajor, Layout::Packed];
        all.into_iter().find(|&layout| self.layout.as_int() == Some(layout as i64))
    }

    /// The address in memory of an element of a line.
    pub fn address(&self, b: &Builder, line: Value, within: Value) -> Value {
        let [line, within] = [line, within].map(|number| b.resize(number, self.stride.ty()));
        let offset = b.add(b.mul(line, self.stride), within);
        b.index(self.matrix.kind.element.ty(), self.memory, &[offset])
    }

    /// Copies a value of type `ty` between the storage and memory.
    pub fn copy(&self, b: &Builder, ty: Type, [own, memory]: [Value; 2], align: u32) {
        let (to, from) = if self.is_load { (own, memory) } else { (memory, own) };
        b.store(b.load(ty, from).aligned(align), to).aligned(align);
    }

    /// Has each work-item move its own elements, one at a time. It suits every form and layout.
    pub fn by_elements(&self, b: &Builder, form: &dyn Form) {
        let kind = self.matrix.kind;
        let is = |layout: Layout| b.equal(self.layout, Value::i32(layout as u32));
        let copy = |index| {
            let [row, column] = form.place(b, kind, index);
            let depth =
                b.select(is(Layout::Packed), Value::i32(kind.element.per_word()), Value::i32(1));
            let (line, rest) = divide(b, row, depth);
            let line = b.select(is(Layout::ColumnMajor), column, line);
            let within = b.select(is(Layout::ColumnMajor), row, b.add(b.mul(column, depth), rest));
            let ends = [form.element(b, self.matrix, index), self.address(b, line, within)];
            self.copy(b, kind.element.ty(), ends, kind.element.bytes());
        };
        let visit = |index| flow::when(b, form.holds(b, kind, index), || copy(index));
        let length = form.length(b, kind);
        match length.as_int() {
            Some(length) => (0..length as u32).map(Value::i32).for_each(visit),
            None => flow::count_to(b, length, visit),
        }
    }
}

/// `d = a * b + c`. Only `c` may be the same matrix as `d`.
#[derive(Clone, Copy)]
pub struct Product {
    pub d: Matrix,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
}

impl Product {
    pub fn of(call: Value) -> Result<Self, Error> {
        let of = |index| Matrix::of(call, index);
        Ok(Self { d: of(0)?, a: of(2)?, b: of(4)?, c: of(6)? })
    }
}

/// How matrices lie in a sub-group. A work-item numbers its own elements from 0. Each builder is at
/// the end of a block, and all numbers have 32 bits.
pub trait Form {
    /// How many elements each work-item has, with any padding.
    fn length(&self, b: &Builder, kind: Kind) -> Value;

    /// The row and the column of one. For padding, they lie outside the matrix.
    fn place(&self, b: &Builder, kind: Kind, index: Value) -> [Value; 2];

    /// Whether one is no padding.
    fn holds(&self, b: &Builder, kind: Kind, index: Value) -> Value {
        is_inside(b, kind, self.place(b, kind, index))
    }

    /// The address of one.
    fn element(&self, b: &Builder, matrix: Matrix, index: Value) -> Value {
        matrix.at(b, index)
    }

    /// The element of `from` at the place that `index` has in a matrix of the kind `to`.
    fn fetch(&self, b: &Builder, from: Matrix, _to: Kind, index: Value) -> Value {
        b.load(from.kind.element.ty(), self.element(b, from, index))
    }

    /// Whether the work-item's sub-group suits the form.
    fn fits(&self, _b: &Builder) -> Value {
        Value::bool(true)
    }

    fn transfer(&self, b: &Builder, transfer: &Transfer);

    fn multiply(&self, b: &Builder, product: &Product);
}

pub fn is_inside(b: &Builder, kind: Kind, [row, column]: [Value; 2]) -> Value {
    let below = |number, end| b.compare(LLVMIntULT, number, Value::i32(end));
    b.and(below(row, kind.rows), below(column, kind.columns))
}

/// The quotient and the remainder.
pub fn divide(b: &Builder, number: Value, by: Value) -> (Value, Value) {
    (b.binary(LLVMUDiv, number, by), b.binary(LLVMURem, number, by))
}

pub fn divide_up(b: &Builder, number: u32, by: Value) -> Value {
    divide(b, b.add(Value::i32(number - 1), by), by).0
}

/// All the calls of the built-ins for matrices.
pub fn calls(module: &Module) -> Vec<Value> {
    Builtin::OF_MATRICES.into_iter().flat_map(|builtin| module.calls_of(builtin)).collect()
}

/// Registers have no indices. So the loops over a matrix's elements and over an array of matrices
/// are to be unrolled, however long their bodies are.
pub fn unroll_indexing_loops(context: &super::Context) {
    let Some(graph) = cfg::Cfg::new(context.work_item()) else { return };
    let indices = calls(&context.module).into_iter().flat_map(|call| {
        let own = call.arguments().into_iter().filter(|value| value.origin().is(LLVMAlloca));
        own.chain(call.is_call_of(Builtin::MatrixElement).then(|| call.operand(2)))
    });
    let sources = |value: Value| match value.opcode() {
        Some(LLVMGetElementPtr | LLVMZExt | LLVMSExt | LLVMAdd | LLVMMul | LLVMShl | LLVMOr) => {
            value.operands()
        }
        _ => Vec::new(),
    };
    for counter in cfg::reach(indices, sources).into_iter().filter(|value| value.is(LLVMPHI)) {
        let latch = graph.number(counter.block()).and_then(|head| graph.latch.get(&head));
        latch.inspect(|&&latch| graph.blocks[latch].terminator().hint_unroll(None));
    }
}

/// Replaces the calls of the built-ins.
pub fn expand(context: &super::Context, form: &dyn Form) -> Result<(), Error> {
    let calls = calls(&context.module);
    for &call in &calls {
        match flow::before(call, |b| lower(b, call, form))? {
            Some(result) => call.replace(result),
            None => call.erase(),
        }
    }
    if !calls.is_empty() {
        context.module.run(&format!("function({TIDY})"));
    }
    Ok(())
}

fn lower(b: &Builder, call: Value, form: &dyn Form) -> Result<Option<Value>, Error> {
    let number = |truth| b.resize(truth, call.ty());
    let argument = |index| call.operand(index);
    Ok(match call.builtin() {
        Some(Builtin::MatrixFits) => Some(number(form.fits(b))),
        Some(Builtin::MatrixLength) => Some(form.length(b, Kind::of(call, 0)?)),
        Some(Builtin::MatrixHolds) => Some(number(form.holds(b, Kind::of(call, 0)?, argument(1)))),
        Some(Builtin::MatrixPlace) => {
            let [row, column] = form.place(b, Kind::of(call, 0)?, argument(1));
            Some(b.select(b.equal(argument(2), Value::i32(0)), column, row))
        }
        Some(Builtin::MatrixElement) => Some(form.element(b, Matrix::of(call, 0)?, argument(2))),
        Some(Builtin::MatrixFetch) => {
            let value = form.fetch(b, Matrix::of(call, 0)?, Kind::of(call, 2)?, argument(3));
            b.store(value, argument(4));
            None
        }
        Some(Builtin::MatrixMultiply) => {
            form.multiply(b, &Product::of(call)?);
            None
        }
        builtin => {
            let [memory, stride, layout] = [2, 3, 4].map(argument);
            let (matrix, is_load) = (Matrix::of(call, 0)?, builtin == Some(Builtin::MatrixLoad));
            form.transfer(b, &Transfer { matrix, memory, stride, layout, is_load });
            None
        }
    })
}
