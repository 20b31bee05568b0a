//! Joint matrices as Vulkan's cooperative matrices.
//!
//! A device multiplies *tiles* of a few shapes, so a matrix is a grid of those. Only the driver knows
//! which of a tile's elements a work-item has, and how many. So tiles are no values of the IR: they
//! lie in [arrays](Tiles) that only the emitter declares, and the matrices' own storage stays unused.

use crate::Error;
use crate::analysis::{cfg, cfg::Cfg, provenance::roots, slice};
use crate::ir::{Builder, Builtin, IntPredicate::LLVMIntULT, Module, Opcode::*, Type, Value, flow};
use crate::passes::Context;
use crate::passes::collectives::{Group, barrier, shuffle};
use crate::passes::matrix::{self, Element, Form, Kind, Layout, Matrix, Product, Transfer, Use};
use crate::passes::non_uniform::vote_by_lanes;
use crate::targets::spirv::instruction::Instruction;
use falx_image::vulkan::{Factor, Features, Tile, Vulkan};
use spirv::Op;

const ROLES: [Use; 3] = [Use::A, Use::B, Use::Accumulator];
const PLACES: &str = "falx.places";
/// A driver may compute the offset of a tile's last line in 32 bits.
const MAX_STRIDE: u64 = 1 << 22;

/// An array of tiles. An instruction names one tile by this, as a constant, and its index there.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub tile: Tile,
    pub role: Use,
    pub length: u16,
    number: u16,
}

impl Tiles {
    fn operand(self) -> Value {
        let Tile { factor, m, n, k } = self.tile;
        let ([a, b], [c, d]) = (self.length.to_le_bytes(), self.number.to_le_bytes());
        Value::i64(u64::from_le_bytes([m, n, k, (factor as u8) << 4 | self.role as u8, a, b, c, d]))
    }

    pub fn of(operand: Value) -> Self {
        let [m, n, k, kinds, a, b, c, d] = operand.as_int().expect("it is constant").to_le_bytes();
        let factor = [Factor::Half, Factor::Int8, Factor::Uint8][usize::from(kinds >> 4)];
        let [length, number] = [[a, b], [c, d]].map(u16::from_le_bytes);
        let role = ROLES[usize::from(kinds & 15)];
        Self { tile: Tile { factor, m, n, k }, role, length, number }
    }

    /// The rows and the columns of each.
    pub fn shape(self) -> [u32; 2] {
        shape(self.tile, self.role)
    }

    /// The type of their elements.
    pub fn component(self) -> Type {
        carrier(self.tile, self.role).ty()
    }
}

fn shape(Tile { m, n, k, .. }: Tile, role: Use) -> [u32; 2] {
    [[m, k], [k, n], [m, n]][role as usize].map(u32::from)
}

/// What the tiles of a role hold. All accumulators are kept as one type, because only then are their
/// elements sure to have the same places.
fn carrier(tile: Tile, role: Use) -> Element {
    let factor = [Element::Half, Element::Int8, Element::Uint8][tile.factor as usize];
    if role == Use::Accumulator { factor.widened() } else { factor }
}

fn suits(tile: Tile, kind: Kind) -> bool {
    let [rows, columns] = shape(tile, kind.role);
    let can_hold = match kind.role {
        Use::Accumulator => matches!(kind.element.bytes(), 2 | 4),
        role => kind.element == carrier(tile, role),
    };
    can_hold && kind.rows.is_multiple_of(rows) && kind.columns.is_multiple_of(columns)
}

/// Leaves the matrices as they are unless one of the device's tiles suits them all.
pub fn expand(context: &Context, target: Vulkan) -> Result<(), Error> {
    let (module, size) = (&context.module, target.sub_group_size);
    let mut matrices = Vec::new();
    for call in matrix::calls(module).into_iter().filter(|call| call.touches_memory()) {
        let count = if call.is_call_of(Builtin::MatrixMultiply) { 4 } else { 1 };
        for index in 0..count {
            matrices.push(Matrix::of(call, 2 * index)?);
        }
    }
    let tiles = target.tiles().filter(|&tile| matrices.iter().all(|own| suits(tile, own.kind)));
    let largest =
        tiles.max_by_key(|tile| [tile.m, tile.n, tile.k].map(u32::from).iter().product::<u32>());
    let arrays: Option<Vec<_>> = matrices.iter().map(|&matrix| Key::of(matrix)).collect();
    let is_direct = |element: Value| accesses(module, element).is_some();
    let is_possible = module.uses(Builtin::MatrixMultiply)
        && context.group_items().is_some_and(|items| items.is_multiple_of(size))
        && context.kernel.sub_group_size().is_none_or(|required| required == size)
        && module.calls_of(Builtin::MatrixElement).into_iter().all(is_direct);
    let (Some(tile), Some(arrays), true) = (largest, arrays, is_possible) else { return Ok(()) };

    matrix::unroll_indexing_loops(context);
    let has_views = target.features.contains(Features::LOCAL_VIEWS);
    let form = Grids { context, tile, arrays, has_views };
    if module.uses(Builtin::MatrixPlace) || module.uses(Builtin::MatrixFetch) {
        // Those may be asked for where only some of the sub-group are.
        let start = Builder::at_start(context.work_item().entry());
        ROLES.into_iter().for_each(|role| form.ask_for_places(&start, role));
    }
    form.replace_elements()?;
    matrix::expand(context, &form)
}

/// The loads and stores of one element, if they are all that its address is used for.
fn accesses(module: &Module, element: Value) -> Option<Vec<Value>> {
    let bytes = Matrix::of(element, 0).ok()?.kind.element.bytes();
    let is_whole = |user: &Value| {
        user.access().is_some_and(|(address, ty)| {
            address == element && !ty.is_pointer() && module.bits_of(ty) == 8 * bytes
        })
    };
    Some(element.users()).filter(|users| users.iter().all(is_whole))
}

/// The matrices that share an array of tiles: those of one variable, role and size of element.
#[derive(Clone, Copy, PartialEq)]
struct Key {
    variable: Value,
    role: Use,
    element_bytes: u32,
}

impl Key {
    fn of(Matrix { kind, storage }: Matrix) -> Option<Self> {
        let [variable] = roots(storage)[..] else { return None };
        let key = Self { variable, role: kind.role, element_bytes: kind.element.bytes() };
        variable.is(LLVMAlloca).then_some(key)
    }
}

struct Grids<'a> {
    context: &'a Context<'a>,
    tile: Tile,
    arrays: Vec<Key>,
    has_views: bool,
}

fn instruction(b: &Builder, op: Op, result: Type, operands: &[&[Value]]) -> Value {
    Instruction::Matrix(op).call(b, result, &operands.concat())
}

impl Grids<'_> {
    /// How many tiles a matrix has down and across.
    fn grid(&self, kind: Kind) -> [u32; 2] {
        let [rows, columns] = shape(self.tile, kind.role);
        [kind.rows / rows, kind.columns / columns]
    }

    /// Names one of a matrix's tiles, which are numbered row by row. Its index in the array follows
    /// from where it would lie in the variable.
    fn tile_of(&self, b: &Builder, matrix: Matrix, number: Value) -> [Value; 2] {
        let key = Key::of(matrix).expect("`expand` has checked it");
        let own = self.arrays.iter().position(|&other| other == key).expect("they are all there");
        let bytes = shape(self.tile, key.role).iter().product::<u32>() * key.element_bytes;
        let length = self.context.module.variable_bytes(key.variable) / u64::from(bytes);
        let (length, own) = (length as u16, (ROLES.len() + own) as u16);
        let [at, start] =
            [matrix.storage, key.variable].map(|p| b.cast(LLVMPtrToInt, p, Type::int(64)));
        let first =
            b.binary(LLVMUDiv, b.resize(b.sub(at, start), Type::int(32)), Value::i32(bytes));
        let tiles = Tiles { tile: self.tile, role: key.role, length, number: own };
        [tiles.operand(), b.add(first, number)]
    }

    /// Two tiles whose elements have their own rows, and their own columns, in their lowest bytes.
    fn places(&self, role: Use) -> Tiles {
        Tiles { tile: self.tile, role, length: 2, number: role as u16 }
    }

    /// [`load_places`] does it, once passes no longer ask which memory the kernel touches.
    fn ask_for_places(&self, b: &Builder, role: Use) {
        b.call_named(PLACES, Type::void(), &[self.places(role).operand()]);
    }

    /// How many elements of each tile a work-item has.
    fn tile_length(&self, b: &Builder, role: Use) -> Value {
        let operands = [self.places(role).operand()];
        instruction(b, Op::CooperativeMatrixLengthKHR, Type::int(32), &[&operands])
    }

    /// The number of the tile that has one of a work-item's elements, and its index there.
    fn locate(&self, b: &Builder, kind: Kind, index: Value) -> (Value, Value) {
        match self.grid(kind) {
            [1, 1] => (Value::i32(0), index),
            _ => matrix::divide(b, index, self.tile_length(b, kind.role)),
        }
    }

    fn read(&self, b: &Builder, matrix: Matrix, index: Value) -> Value {
        let ((number, index), Kind { element, role, .. }) =
            (self.locate(b, matrix.kind, index), matrix.kind);
        let ty = carrier(self.tile, role).ty();
        let held = instruction(b, Op::Load, ty, &[&self.tile_of(b, matrix, number), &[index]]);
        match role {
            Use::Accumulator => element.narrow(b, b.bitcast(held, element.widened().ty())),
            _ => held,
        }
    }

    fn write(&self, b: &Builder, matrix: Matrix, index: Value, value: Value) {
        let ((number, index), Kind { element, role, .. }) =
            (self.locate(b, matrix.kind, index), matrix.kind);
        let value = b.bitcast(value, element.ty());
        let value = if role == Use::Accumulator { element.widen(b, value) } else { value };
        let rest = [index, b.bitcast(value, carrier(self.tile, role).ty())];
        instruction(b, Op::Store, Type::void(), &[&self.tile_of(b, matrix, number), &rest]);
    }

    /// An element has no address, so each access to one becomes an instruction.
    fn replace_elements(&self) -> Result<(), Error> {
        let module = &self.context.module;
        for call in module.calls_of(Builtin::MatrixElement) {
            let (matrix, index) = (Matrix::of(call, 0)?, call.operand(2));
            for access in accesses(module, call).expect("`expand` has checked it") {
                let b = Builder::before(access);
                if access.is(LLVMLoad) {
                    access.replace(b.bitcast(self.read(&b, matrix, index), access.ty()));
                } else {
                    self.write(&b, matrix, index, access.operand(0));
                    access.erase();
                }
            }
            call.erase();
        }
        Ok(())
    }

    /// Whether a pointer is sure to be into memory that tiles can be loaded from.
    fn can_reach(&self, pointer: Value) -> bool {
        let closure = self.context.work_item().parameters()[0];
        let is_global = |mut root: Value| {
            while root.is(LLVMLoad) && !root.is_captured_in(closure) {
                root = root.operand(0).origin();
            }
            root.is_captured_in(closure)
        };
        let is_local = |root: Value| self.has_views && root.is_call_of(Builtin::LocalMemory);
        roots(pointer).into_iter().all(|root| is_global(root) || is_local(root))
    }

    fn by_tiles(&self, b: &Builder, transfer: &Transfer, layout: Layout) {
        let kind = transfer.matrix.kind;
        let ([down, across], [rows, columns]) = (self.grid(kind), shape(self.tile, kind.role));
        let op = match transfer.is_load {
            true => Op::CooperativeMatrixLoadKHR,
            false => Op::CooperativeMatrixStoreKHR,
        };
        for number in 0..down * across {
            let [row, column] = [number / across * rows, number % across * columns].map(Value::i32);
            let (line, within) =
                if layout == Layout::RowMajor { (row, column) } else { (column, row) };
            let start = [transfer.address(b, line, within)];
            let tile = self.tile_of(b, transfer.matrix, Value::i32(number));
            let rest = [transfer.layout, b.resize(transfer.stride, Type::int(32))];
            instruction(b, op, Type::void(), &[&start, &tile, &rest]);
        }
    }

    /// Whether the address and the stride are as Vulkan demands for whole tiles.
    fn is_aligned(&self, b: &Builder, transfer: &Transfer, layout: Layout) -> Value {
        let (kind, long) = (transfer.matrix.kind, Type::int(64));
        let line = shape(self.tile, kind.role)[usize::from(layout == Layout::RowMajor)];
        let align = (line * kind.element.bytes()).min(16);
        let pitch = b.mul(transfer.stride, Value::i64(kind.element.bytes().into()));
        let both = b.or(b.cast(LLVMPtrToInt, transfer.memory, long), pitch);
        let is_aligned = b.equal(b.and(both, Value::i64(u64::from(align) - 1)), long.zero());
        let shorter = b.sub(transfer.stride, Value::i64(1));
        b.and(is_aligned, b.compare(LLVMIntULT, shorter, Value::i64(MAX_STRIDE)))
    }
}

impl Form for Grids<'_> {
    fn length(&self, b: &Builder, kind: Kind) -> Value {
        b.mul(self.tile_length(b, kind.role), Value::i32(self.grid(kind).iter().product()))
    }

    fn place(&self, b: &Builder, kind: Kind, index: Value) -> [Value; 2] {
        let ((number, index), tiles) = (self.locate(b, kind, index), self.places(kind.role));
        let corner: [_; 2] = matrix::divide(b, number, Value::i32(self.grid(kind)[1])).into();
        let bits = Type::int(self.context.module.bits_of(tiles.component()));
        [0, 1].map(|axis| {
            let operands = [tiles.operand(), Value::i32(axis as u32), index];
            let held = b.bitcast(instruction(b, Op::Load, tiles.component(), &[&operands]), bits);
            let within = b.and(b.resize(held, Type::int(32)), Value::i32(0xff));
            b.add(b.mul(corner[axis], Value::i32(tiles.shape()[axis])), within)
        })
    }

    fn holds(&self, _: &Builder, _: Kind, _: Value) -> Value {
        Value::bool(true)
    }

    /// [`Grids::replace_elements`] must follow.
    fn element(&self, b: &Builder, matrix: Matrix, index: Value) -> Value {
        let operands = [Value::i32(matrix.kind.code), matrix.storage, index];
        b.builtin(Builtin::MatrixElement, Type::pointer(), &operands)
    }

    /// Between roles, the sub-group looks through all the elements, and votes on each bit of their places.
    fn fetch(&self, b: &Builder, from: Matrix, to: Kind, index: Value) -> Value {
        if from.kind.role == to.role {
            return self.read(b, from, index);
        }
        let (int, element) = (Type::int(32), from.kind.element);
        let (bits, length) = (Type::int(8 * element.bytes()), self.length(b, from.kind));
        let number = |kind: Kind, index| {
            let [row, column] = self.place(b, kind, index);
            b.add(b.mul(row, Value::i32(kind.columns)), column)
        };
        let wanted = number(to, index);
        let [_, found] = flow::iterate(b, [int.zero(); 2], |[own, found]| {
            let held = number(from.kind, own);
            let agree = |owners, bit: u32| {
                let [theirs, mine] = [held, wanted].map(|n| b.and(n, Value::i32(1 << bit)));
                let votes = vote_by_lanes(b, theirs);
                b.and(owners, b.select(b.equal(mine, int.zero()), b.not(votes), votes))
            };
            let all = vote_by_lanes(b, Value::i32(1));
            let owners = (0..to.size().next_power_of_two().ilog2()).fold(all, agree);
            let first = b.resize(b.intrinsic("cttz", &[owners, Value::bool(false)]), int);
            let offered = b.resize(b.bitcast(self.read(b, from, own), bits), int);
            let found = b.select(b.equal(owners, Value::i64(0)), found, shuffle(b, offered, first));
            let next = b.add(own, Value::i32(1));
            ([next, found], b.compare(LLVMIntULT, next, length))
        });
        b.bitcast(b.resize(found, bits), element.ty())
    }

    fn transfer(&self, b: &Builder, transfer: &Transfer) {
        let Kind { element, role, .. } = transfer.matrix.kind;
        let by_elements = || {
            self.ask_for_places(b, role);
            transfer.by_elements(b, self);
            self.replace_elements().expect("the kinds are valid");
            None
        };
        let layout = transfer.known_layout().filter(|&layout| {
            layout != Layout::Packed
                && element.bytes() == carrier(self.tile, role).bytes()
                && self.can_reach(transfer.memory)
        });
        let meet = || (!transfer.is_load).then(|| barrier(b, Group::Sub));
        meet();
        match layout {
            Some(layout) => {
                let by_tiles = || {
                    self.by_tiles(b, transfer, layout);
                    None
                };
                b.choose(self.is_aligned(b, transfer, layout), by_tiles, by_elements)
            }
            None => by_elements(),
        };
        meet();
    }

    fn multiply(&self, b: &Builder, product: &Product) {
        let Product { d, a, b: right, c } = *product;
        let ([down, depth], [_, across]) = (self.grid(a.kind), self.grid(d.kind));
        for (own, step) in (0..down * across).flat_map(|own| (0..depth).map(move |k| (own, k))) {
            let tiles = [
                (d, own),
                (a, own / across * depth + step),
                (right, step * across + own % across),
                (if step == 0 { c } else { d }, own),
            ];
            let operands =
                tiles.map(|(matrix, number)| self.tile_of(b, matrix, Value::i32(number)));
            instruction(
                b,
                Op::CooperativeMatrixMulAddKHR,
                Type::void(),
                &[operands.as_flattened()],
            );
        }
    }
}

/// Fills the tiles that tell where each element is. With a stride of zero, every line of a tile is read
/// from the same numbers.
pub fn load_places(module: &Module) {
    /// It makes each a normal floating-point number, which no move can change.
    const EXPONENT: u8 = 0x3c;
    for call in module.calls(PLACES) {
        let (b, tiles) = (Builder::before(call), call.operand(0));
        let bytes = module.size_of(Tiles::of(tiles).component()) as usize;
        let name = format!("{PLACES}.{bytes}");
        let table = module.variable(&name).unwrap_or_else(|| {
            let element = |number| [number, EXPONENT, 0, EXPONENT].into_iter().take(bytes);
            let all: Vec<_> = (0..Tile::LONGEST_SIDE).flat_map(element).collect();
            module.add_constant(&name, Value::bytes(&all)).aligned(16)
        });
        for (index, layout) in (0..).zip([Layout::ColumnMajor, Layout::RowMajor]) {
            let rest = [index, layout as u32, 0].map(Value::i32);
            instruction(&b, Op::CooperativeMatrixLoadKHR, Type::void(), &[&[table, tiles], &rest]);
        }
        call.erase();
    }
}

/// Has each loop over elements work on copies of its tiles. A driver keeps a variable in memory if any
/// index into it is not constant, and that must not happen to the tiles that are multiplied.
pub fn visit_copies(function: Value) {
    let Some(cfg) = Cfg::new(function) else { return };
    let mut numbers = (0..u16::MAX).rev();
    for header in (0..cfg.blocks.len()).filter(|&header| visits_elements(&cfg, header)) {
        let (inside, entry) =
            (&cfg.blocks[header..=cfg.latch[&header]], cfg.blocks[cfg.dominator[header]]);
        let mut exits: Vec<_> = inside.iter().flat_map(|block| block.successors()).collect();
        exits.retain(|exit| !inside.contains(exit));
        let mut calls: Vec<_> = inside.iter().flat_map(|block| block.instructions()).collect();
        calls.retain(|&call| {
            matches!(Instruction::of(call), Some(Instruction::Matrix(_))) && !is_length(call)
        });
        let is_plain = |call: &Value| {
            matches!(Instruction::of(*call), Some(Instruction::Matrix(Op::Load | Op::Store)))
                && call.operand(1).is_constant()
        };
        let ([exit], true) = (&exits[..], calls.iter().all(is_plain)) else { continue };
        for tile in cfg::reach(calls.iter().map(|call| [0, 1].map(|at| call.operand(at))), |_| None)
        {
            let number = numbers.next().expect("no kernel has that many");
            let copy = [Tiles { length: 1, number, ..Tiles::of(tile[0]) }.operand(), Value::i32(0)];
            instruction(
                &Builder::before(entry.terminator()),
                Op::CopyObject,
                Type::void(),
                &[&copy, &tile],
            );
            let own: Vec<_> =
                calls.iter().filter(|call| call.arguments().starts_with(&tile)).collect();
            if own.iter().any(|call| call.ty().is_void()) {
                instruction(
                    &Builder::at_start(*exit),
                    Op::CopyObject,
                    Type::void(),
                    &[&tile, &copy],
                );
            }
            own.iter().for_each(|call| (0..2).for_each(|at| call.set_operand(at, copy[at])));
        }
    }
}

/// Whether a block is the header of an innermost loop over the elements of tiles.
pub fn visits_elements(cfg: &Cfg, header: usize) -> bool {
    let Some(blocks) = cfg.latch.get(&header).map(|&latch| header..=latch) else { return false };
    let tests = cfg.blocks[blocks.clone()].iter().filter_map(|own| own.terminator().condition());
    let is_near = |value: Value| value.is(LLVMICmp) || value.is_binary();
    cfg.loop_of[blocks].iter().all(|&own| own == Some(header))
        && slice::backward(tests, is_near).into_iter().any(is_length)
}

/// Whether `value` is a work-item's number of elements in a tile.
fn is_length(value: Value) -> bool {
    matches!(Instruction::of(value), Some(Instruction::Matrix(Op::CooperativeMatrixLengthKHR)))
}
