//! Joint matrices in the registers of a warp, as `mma.sync` takes them.
//!
//! Every shape of that instruction is built from the same *blocks*. A block has 8 *lines*, which are
//! rows, or columns in a right factor. Four neighbouring threads share a line, and each has a *piece*
//! of it: one register of a factor, or two elements of an accumulator. A matrix of any shape is a
//! grid of blocks, padded if need be.

use crate::Error;
use crate::analysis::provenance;
use crate::ir::{Builder, Builtin, Module, Opcode::*, Type, Value};
use crate::passes::Context;
use crate::passes::collectives::shuffle;
use crate::passes::matrix::{self, Element, Form, Kind, Layout, Matrix, Product, Transfer, Use};
use falx_image::nvptx::WARP;

const LINES: u32 = 8;
const PIECES_PER_LINE: u32 = WARP / LINES;
const SHARED_SPACE: u32 = 3;
/// These have 128 registers each, which is enough for a loop that carries no more sums than this.
const RESIDENT_THREADS: u32 = 512;
const MOST_CARRIED_VALUES: usize = 80;
const LOAD: &str = "falx.ldmatrix.";
const MULTIPLY: &str = "llvm.nvvm.mma.";

/// Transposes a block of 16-bit elements. LLVM has no intrinsic for it.
const TRANSPOSE: &str = "falx.transpose";
const TRANSPOSE_DEFINITION: &str = r#"
define i32 @falx.transpose(i32 %piece) convergent nounwind willreturn memory(none) {
  %moved = call i32 asm "movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;", "=r,r"(i32 %piece)
    convergent nounwind willreturn memory(none)
  ret i32 %moved
}"#;

/// Leaves the matrices as they are if the GPU lacks an instruction, or if a warp will be short.
pub fn expand(context: &Context) -> Result<(), Error> {
    let module = &context.module;
    let (sm, items) = (context.capabilities.architecture, context.group_items());
    let calls = module.calls_of(Builtin::MatrixMultiply);
    let products = calls.into_iter().map(Product::of).collect::<Result<Vec<_>, _>>()?;
    if products.is_empty()
        || products.iter().any(|product| Instruction::choose(sm, product).is_none())
        || items.is_some_and(|items| !items.is_multiple_of(WARP))
        || context.kernel.sub_group_size().is_some_and(|size| size != WARP)
    {
        return Ok(());
    }
    matrix::unroll_indexing_loops(context);
    matrix::expand(context, &Blocks { module, sm, has_whole_warps: items.is_some() })?;
    if !module.calls(TRANSPOSE).is_empty() {
        module.link_text(TRANSPOSE_DEFINITION);
    }
    module.declarations().into_iter().for_each(define_load);
    Ok(())
}

/// Defines `function`, if it stands for an `ldmatrix`. Until it is inlined, passes see the pointer as
/// it was, and can tell that no other memory is touched.
fn define_load(function: Value) {
    let name = function.name();
    let Some(form) = name.strip_prefix(LOAD) else { return };
    let b = Builder::at_end(function.append_block());
    let start = b.cast(LLVMAddrSpaceCast, function.parameters()[0], Type::pointer_in(SHARED_SPACE));
    let name = format!("llvm.nvvm.ldmatrix.sync.aligned.m8n8.{form}.b16.p{SHARED_SPACE}");
    b.ret(Some(b.call_named(&name, function.content_type().result(), &[start])));
}

/// Such a kernel has chosen its own tiles, and has no registers to spare for further work-items.
pub fn are_used(module: &Module) -> bool {
    module.declarations().iter().any(|function| function.name().starts_with(MULTIPLY))
}

/// How many threads of such a kernel a multiprocessor should have registers for. Left to itself, the
/// driver's compiler takes a few too many for that, which can halve the blocks that run at once.
pub fn resident_threads(context: &Context) -> Option<u32> {
    let carried = context.work_item().blocks().into_iter().map(|block| block.phis().len()).max()?;
    (are_used(&context.module) && carried <= MOST_CARRIED_VALUES).then_some(RESIDENT_THREADS)
}

/// The blocks of one kind of matrix, which the storage has in row-major order.
#[derive(Clone, Copy)]
struct Grid {
    kind: Kind,
    /// The elements in a piece.
    piece: u32,
    /// The number of blocks across the lines, and along them.
    across: u32,
    along: u32,
}

impl Grid {
    fn of(kind: Kind) -> Self {
        let piece = if kind.role == Use::Accumulator { 2 } else { kind.element.per_word() };
        let [lines, length] = Self::turn(kind, [kind.rows, kind.columns]);
        let along = length.div_ceil(piece * PIECES_PER_LINE);
        Self { kind, piece, across: lines.div_ceil(LINES), along }
    }

    /// Turns a row and a column into a line and a place in it, or back.
    fn turn<T>(kind: Kind, [first, second]: [T; 2]) -> [T; 2] {
        if kind.role == Use::B { [second, first] } else { [first, second] }
    }

    fn blocks(self) -> u32 {
        self.across * self.along
    }

    fn line_length(self) -> u32 {
        self.piece * PIECES_PER_LINE
    }

    fn has_padding(self) -> bool {
        self.blocks() * self.piece * WARP != self.kind.size()
    }

    /// The index of the first element of a thread's piece of a block.
    fn start(self, across: u32, along: u32) -> u32 {
        (across * self.along + along) * self.piece
    }

    fn all(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.blocks()).map(move |block| (block / self.along, block % self.along))
    }
}

fn lane(b: &Builder) -> Value {
    b.position(Builtin::SubGroupLocalId)
}

fn split(b: &Builder, number: Value, by: u32) -> (Value, Value) {
    matrix::divide(b, number, Value::i32(by))
}

/// `major * scale + minor`.
fn join(b: &Builder, major: Value, scale: u32, minor: Value) -> Value {
    b.add(b.mul(major, Value::i32(scale)), minor)
}

/// A shape of `mma.sync`, which has one block of columns.
struct Instruction {
    name: String,
    /// The blocks of its left factor.
    across: u32,
    along: u32,
    /// Whether it keeps its sums as `half`s.
    sums_halves: bool,
}

impl Instruction {
    fn choose(sm: u32, Product { d, a, b, c }: &Product) -> Option<Self> {
        use Element::*;
        let grid = Grid::of(a.kind);
        let sums_halves = [c, d].iter().all(|sum| sum.kind.element == Half);
        let longest = if sm >= 80 { grid.along.min(2) } else { 1 };
        let (least_sm, across, along, types) = match (a.kind.element, b.kind.element) {
            (Half, _) => (75, 2, longest, if sums_halves { "f16.f16" } else { "f32.f32" }),
            (Bfloat16, _) => (80, 2, longest, "bf16"),
            (Float, _) => (80, 2, longest, "tf32"),
            (Double, _) => (80, 1, 1, "f64"),
            bytes => {
                let types = match bytes {
                    (Int8, Int8) => "s8",
                    (Int8, _) => "s8.u8",
                    (_, Int8) => "u8.s8",
                    _ => "u8",
                };
                (75, if sm >= 80 { 2 } else { 1 }, longest, types)
            }
        };
        let (m, k) = (across * LINES, along * grid.line_length());
        let name = format!("{MULTIPLY}m{m}n8k{k}.row.col.{types}");
        (sm >= least_sm).then_some(Self { name, across, along, sums_halves })
    }
}

struct Blocks<'a> {
    module: &'a Module,
    sm: u32,
    /// Whether every warp is known to be full.
    has_whole_warps: bool,
}

impl Form for Blocks<'_> {
    fn length(&self, _: &Builder, kind: Kind) -> Value {
        let grid = Grid::of(kind);
        Value::i32(grid.blocks() * grid.piece)
    }

    fn place(&self, b: &Builder, kind: Kind, index: Value) -> [Value; 2] {
        let grid = Grid::of(kind);
        let (block, within) = split(b, index, grid.piece);
        let (across, along) = split(b, block, grid.along);
        let (line, piece) = split(b, lane(b), PIECES_PER_LINE);
        let position = join(b, along, grid.line_length(), join(b, piece, grid.piece, within));
        Grid::turn(kind, [join(b, across, LINES, line), position])
    }

    fn holds(&self, b: &Builder, kind: Kind, index: Value) -> Value {
        match Grid::of(kind).has_padding() {
            true => matrix::is_inside(b, kind, self.place(b, kind, index)),
            false => Value::bool(true),
        }
    }

    fn fetch(&self, b: &Builder, from: Matrix, to: Kind, index: Value) -> Value {
        let (grid, element) = (Grid::of(from.kind), from.kind.element);
        if grid.piece == Grid::of(to).piece && (from.kind.role == Use::B) == (to.role == Use::B) {
            return from.read(b, index);
        }
        let [line, position] = Grid::turn(from.kind, self.place(b, to, index));
        let ((across, line), (along, rest)) =
            (split(b, line, LINES), split(b, position, grid.line_length()));
        let (piece, within) = split(b, rest, grid.piece);
        let owner = join(b, line, PIECES_PER_LINE, piece);
        let wanted = join(b, join(b, across, grid.along, along), grid.piece, within);
        // The owner cannot tell which of its elements is wanted, so it offers them all.
        let [bits, word] = [8, 32].map(|least| Type::int(least.max(8 * element.bytes())));
        let found =
            (0..grid.blocks() * grid.piece).map(Value::i32).fold(word.zero(), |found, own| {
                let offered = b.resize(b.bitcast(b.freeze(from.read(b, own)), bits), word);
                b.select(b.equal(wanted, own), shuffle(b, offered, owner), found)
            });
        b.bitcast(b.resize(found, bits), element.ty())
    }

    fn fits(&self, b: &Builder) -> Value {
        let is_whole = b.equal(b.position(Builtin::SubGroupSize), Value::i32(WARP));
        b.or(Value::bool(self.has_whole_warps), is_whole)
    }

    fn transfer(&self, b: &Builder, transfer: &Transfer) {
        let Some((align, by_blocks)) = self.faster_way(transfer) else {
            return transfer.by_elements(b, self);
        };
        let aligned = || {
            by_blocks(b, transfer);
            None
        };
        let unaligned = || {
            self.through_variable(b, transfer);
            None
        };
        b.choose(self.is_aligned(b, transfer, align), aligned, unaligned);
    }

    fn multiply(&self, b: &Builder, product: &Product) {
        let instruction = Instruction::choose(self.sm, product).expect("it has been checked");
        let Instruction { ref name, across, along, sums_halves } = instruction;
        let Product { d, a, b: right, c } = *product;
        let (grid, depth) = (Grid::of(d.kind), Grid::of(a.kind).along);
        let pair = Type::half().vector(2);

        for (top, column) in grid.all().filter(|(top, _)| top % across == 0) {
            let rows = top..top + across;
            let elements = rows.clone().flat_map(|row| self.piece(b, c, row, column));
            let mut sums: Vec<_> = elements.collect();
            sums = match sums_halves {
                true => sums.chunks(2).map(|two| b.compose(pair, two.iter().copied())).collect(),
                false => sums.into_iter().map(|sum| c.kind.element.widen(b, sum)).collect(),
            };
            let result = Type::structure(&vec![sums[0].ty(); sums.len()]);
            for first in (0..depth).step_by(along as usize) {
                let steps = first..first + along;
                let left = steps.clone().flat_map(|k| rows.clone().map(move |row| (a, row, k)));
                let factors = left.chain(steps.map(|k| (right, column, k)));
                let factors = factors.map(|(matrix, line, k)| self.register(b, matrix, line, k));
                let arguments: Vec<_> = factors.chain(sums.iter().copied()).collect();
                let all = b.call_named(name, result, &arguments);
                (0..).zip(&mut sums).for_each(|(index, sum)| *sum = b.extract(all, index));
            }
            for (index, row) in rows.filter(|&row| row < grid.across).enumerate() {
                for within in 0..2 {
                    let sum = match sums_halves {
                        true => b.extract(sums[index], within),
                        false => d.kind.element.narrow(b, sums[2 * index + within as usize]),
                    };
                    b.store(sum, d.at(b, Value::i32(grid.start(row, column) + within)));
                }
            }
        }
    }
}

type ByBlocks = fn(&Builder, &Transfer);

impl Blocks<'_> {
    /// The thread's elements of a block, with zeros for whatever lies outside the matrix.
    fn piece(&self, b: &Builder, matrix: Matrix, across: u32, along: u32) -> Vec<Value> {
        let (grid, zero) = (Grid::of(matrix.kind), matrix.kind.element.ty().zero());
        let element = |within| {
            let index = Value::i32(grid.start(across, along) + within);
            b.select(self.holds(b, matrix.kind, index), matrix.read(b, index), zero)
        };
        let exists = across < grid.across && along < grid.along;
        (0..grid.piece).map(|within| if exists { element(within) } else { zero }).collect()
    }

    /// The same for a factor, as the instruction takes it.
    fn register(&self, b: &Builder, matrix: Matrix, across: u32, along: u32) -> Value {
        let (grid, element) = (Grid::of(matrix.kind), matrix.kind.element);
        let word = if element == Element::Double { Type::double() } else { Type::int(32) };
        let piece = if !grid.has_padding() && across < grid.across && along < grid.along {
            b.load(word, matrix.at(b, Value::i32(grid.start(across, along))))
        } else {
            b.compose(element.ty().vector(grid.piece), self.piece(b, matrix, across, along))
        };
        b.bitcast(piece, if element == Element::Half { Type::half().vector(2) } else { word })
    }

    /// Moves single elements, but gives a factor's storage only whole registers. LLVM would otherwise
    /// take those apart on the aligned way too.
    fn through_variable(&self, b: &Builder, transfer: &Transfer) {
        let Transfer { matrix, is_load, .. } = *transfer;
        if !is_load || matrix.kind.role == Use::Accumulator {
            return transfer.by_elements(b, self);
        }
        let (grid, word) = (Grid::of(matrix.kind), Type::int(32));
        let storage =
            b.variable(matrix.kind.element.ty().array((grid.blocks() * grid.piece).into()));
        let own = Matrix { storage: storage.aligned(4), ..matrix };
        Transfer { matrix: own, ..*transfer }.by_elements(b, self);
        for start in grid.all().map(|(across, along)| Value::i32(grid.start(across, along))) {
            b.store(b.load(word, own.at(b, start)), matrix.at(b, start));
        }
    }

    /// A way to move whole pieces, if there is one, after the alignment that it needs of each line.
    fn faster_way(&self, transfer: &Transfer) -> Option<(u32, ByBlocks)> {
        let kind = transfer.matrix.kind;
        let (grid, bytes) = (Grid::of(kind), kind.element.bytes());
        transfer
            .known_layout()
            .filter(|&layout| layout != Layout::Packed && !grid.has_padding())?;
        let is_whole_word = grid.piece * bytes == 4;
        let is_shared = provenance::roots(transfer.memory).into_iter().all(is_shared_memory);
        let can_transpose = transfer.is_load && is_whole_word && bytes == 2;
        if is_transposed(transfer) && !can_transpose {
            None
        } else if transfer.is_load && is_whole_word && is_shared {
            Some((16, load_from_shared_memory))
        } else {
            (grid.piece > 1).then_some((grid.piece * bytes, move_pieces))
        }
    }

    /// It is written for LLVM to settle, where the offsets and the stride are known to be multiples.
    fn is_aligned(&self, b: &Builder, transfer: &Transfer, align: u32) -> Value {
        let (mut start, mut offset, long) = (transfer.memory, Value::i64(0), Type::int(64));
        while start.is(LLVMGetElementPtr) {
            let (constant, terms) = self.module.offset_terms(start);
            let scaled = |(index, scale)| b.mul(b.resize(index, long), long.constant(scale));
            let terms = terms.into_iter().map(scaled).chain([long.constant(constant)]);
            (start, offset) = (start.operand(0), terms.fold(offset, |sum, term| b.add(sum, term)));
        }
        if !is_shared_memory(start) {
            offset = b.add(offset, b.cast(LLVMPtrToInt, start, long));
        }
        let pitch = b.mul(transfer.stride, Value::i64(transfer.matrix.kind.element.bytes().into()));
        b.equal(b.and(b.or(offset, pitch), Value::i64(u64::from(align) - 1)), long.zero())
    }
}

fn is_shared_memory(start: Value) -> bool {
    start.is_call_of(Builtin::LocalMemory)
}

/// Whether the lines in memory run across those of the blocks.
fn is_transposed(transfer: &Transfer) -> bool {
    (transfer.known_layout() == Some(Layout::RowMajor)) == (transfer.matrix.kind.role == Use::B)
}

/// The address of a piece in a line of a block, as that lies in memory.
fn address(
    b: &Builder,
    transfer: &Transfer,
    block: [Value; 2],
    line: Value,
    piece: Value,
) -> Value {
    let grid = Grid::of(transfer.matrix.kind);
    let [across, along] = if is_transposed(transfer) { [block[1], block[0]] } else { block };
    // The thread's own part comes first, so that the blocks differ from it by constants.
    let own = transfer.address(b, line, b.mul(piece, Value::i32(grid.piece)));
    let [line, within] = [(across, LINES), (along, grid.line_length())]
        .map(|(blocks, scale)| b.mul(blocks, Value::i32(scale)));
    Transfer { memory: own, ..*transfer }.address(b, line, within)
}

fn move_pieces(b: &Builder, transfer: &Transfer) {
    let (matrix, grid) = (transfer.matrix, Grid::of(transfer.matrix.kind));
    let (line, piece) = split(b, lane(b), PIECES_PER_LINE);
    let (element, word) = (matrix.kind.element, Type::int(32));
    let bytes = grid.piece * element.bytes();
    let ty = if bytes == 4 { word } else { element.ty().vector(grid.piece) };
    for (across, along) in grid.all() {
        let own = matrix.at(b, Value::i32(grid.start(across, along)));
        let memory = address(b, transfer, [across, along].map(Value::i32), line, piece);
        if is_transposed(transfer) {
            let moved = b.call_named(TRANSPOSE, word, &[b.load(word, memory)]);
            moved.callee().inspect(|it| _ = it.add_attributes("convergent nounwind memory(none)"));
            b.store(moved, own);
        } else if bytes == 4 {
            transfer.copy(b, ty, [own, memory], bytes);
        } else if transfer.is_load {
            // The storage sees only whole elements, which keeps each in a register of its own.
            let pair = b.load(ty, memory).aligned(bytes);
            let at = |within| b.index(element.ty(), own, &[Value::i32(within)]);
            (0..grid.piece).for_each(|within| _ = b.store(b.extract(pair, within), at(within)));
        } else {
            let read = |within| Matrix { storage: own, ..matrix }.read(b, Value::i32(within));
            b.store(b.compose(ty, (0..grid.piece).map(read)), memory).aligned(bytes);
        }
    }
}

/// `ldmatrix` loads up to four blocks. Each thread names one line of one of them.
fn load_from_shared_memory(b: &Builder, transfer: &Transfer) {
    let (matrix, grid) = (transfer.matrix, Grid::of(transfer.matrix.kind));
    // They are taken in the order in which `mma.sync` wants its registers side by side.
    let height = if matrix.kind.role == Use::A && grid.across % 2 == 0 { 2 } else { 1 };
    let block = |number| {
        let (pair, lower) = split(b, number, height);
        let (band, along) = split(b, pair, grid.along);
        [join(b, band, height, lower), along]
    };
    let count = 1 << grid.blocks().trailing_zeros().min(2);
    let (own, line) = split(b, lane(b), LINES);
    let word = Type::int(32);
    let result = if count == 1 { word } else { Type::structure(&vec![word; count as usize]) };
    let turned = if is_transposed(transfer) { ".trans" } else { "" };
    let name = format!("{LOAD}x{count}{turned}");
    for first in (0..grid.blocks()).step_by(count as usize) {
        let named = block(b.add(Value::i32(first), split(b, own, count).1));
        let start = address(b, transfer, named, line, Value::i32(0));
        let all = b.call_named(&name, result, &[start]);
        all.callee().inspect(|it| _ = it.add_attributes("convergent nounwind"));
        for index in 0..count {
            let [across, along] = block(Value::i32(first + index));
            let own = b.mul(join(b, across, grid.along, along), Value::i32(grid.piece));
            b.store(if count == 1 { all } else { b.extract(all, index) }, matrix.at(b, own));
        }
    }
}
