//! Joint matrices on vector units.
//!
//! A matrix is kept whole and row-major, in the storage of its sub-group's first work-item. Loads,
//! stores and products are calls of functions that are written here, in vectors of their own. Their
//! arguments are the same in all lanes, so widening makes one call for the sub-group.

use crate::Error;
use crate::ir::{Builder, Builtin, Module, Opcode::*, Type, Value, flow};
use crate::passes::Context;
use crate::passes::collectives::{Group, barrier, shuffle};
use crate::passes::matrix::{self, Element, Form, Kind, Layout, Matrix, Product, Transfer};
use falx_image::{Isa, abi};

/// LLVM takes too long over a shuffle of more elements.
const LONGEST_SHUFFLE: u32 = 512;

/// The instructions for dot products, with their factors as words.
const DOT_PRODUCTS: &str = r#"
define <16 x float> @falx.dot.bf16(<16 x float> %sum, <16 x i32> %x, <16 x i32> %y) alwaysinline
    "target-features"="+avx512bf16" {
  %a = bitcast <16 x i32> %x to <32 x bfloat>
  %b = bitcast <16 x i32> %y to <32 x bfloat>
  %more = call <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float> %sum, <32 x bfloat> %a, <32 x bfloat> %b)
  ret <16 x float> %more
}
define <16 x i32> @falx.dot.vnni(<16 x i32> %sum, <16 x i32> %unsigned, <16 x i32> %signed) alwaysinline
    "target-features"="+avx512vnni" {
  %a = bitcast <16 x i32> %unsigned to <64 x i8>
  %b = bitcast <16 x i32> %signed to <64 x i8>
  %more = call <16 x i32> @llvm.x86.avx512.vpdpbusd.512(<16 x i32> %sum, <64 x i8> %a, <64 x i8> %b)
  ret <16 x i32> %more
}"#;

pub fn expand(context: &Context, isa: Isa) -> Result<(), Error> {
    let module = &context.module;
    matrix::expand(context, &Whole { module, isa })?;
    if module.uses(Builtin::CpuFeatures) {
        module.link_text(DOT_PRODUCTS);
    }
    Ok(())
}

struct Whole<'a> {
    module: &'a Module,
    isa: Isa,
}

/// What the first work-item has for a pointer or a size.
fn of_first(b: &Builder, value: Value) -> Value {
    if !value.ty().is_pointer() {
        return shuffle(b, value, Value::i32(0));
    }
    b.cast(LLVMIntToPtr, of_first(b, b.cast(LLVMPtrToInt, value, Type::int(64))), value.ty())
}

/// Where a work-item's element is in the whole. Neighbouring lanes have neighbouring elements.
fn position(b: &Builder, index: Value) -> Value {
    let turn = b.mul(index, b.position(Builtin::SubGroupSize));
    b.add(turn, b.position(Builtin::SubGroupLocalId))
}

impl Form for Whole<'_> {
    fn length(&self, b: &Builder, kind: Kind) -> Value {
        matrix::divide_up(b, kind.size(), b.position(Builtin::SubGroupSize))
    }

    fn place(&self, b: &Builder, kind: Kind, index: Value) -> [Value; 2] {
        matrix::divide(b, position(b, index), Value::i32(kind.columns)).into()
    }

    fn element(&self, b: &Builder, matrix: Matrix, index: Value) -> Value {
        Matrix { storage: of_first(b, matrix.storage), ..matrix }.at(b, position(b, index))
    }

    fn fetch(&self, b: &Builder, from: Matrix, _: Kind, index: Value) -> Value {
        let held = b.select(self.holds(b, from.kind, index), position(b, index), Value::i32(0));
        Matrix { storage: of_first(b, from.storage), ..from }.read(b, held)
    }

    fn transfer(&self, b: &Builder, transfer: &Transfer) {
        let Transfer { matrix, memory, stride, is_load, .. } = *transfer;
        let Some(lines) = transfer.known_layout().and_then(|it| Lines::of(matrix.kind, it)) else {
            barrier(b, Group::Sub);
            return transfer.by_elements(b, self);
        };
        let way = if is_load { "load" } else { "store" };
        let name = format!("falx.matrix.{way}.{:x}.{}", matrix.kind.code, lines.layout as u32);
        self.call(b, &name, [matrix.storage, memory, stride], |b, [storage, memory, stride]| {
            let matrix = Matrix { storage, ..matrix };
            lines.copy(b, &Transfer { matrix, memory, stride, ..*transfer });
        });
    }

    fn multiply(&self, b: &Builder, product: &Product) {
        let Product { d, a, b: right, c } = *product;
        let matrices = [d, a, right, c];
        let call = |dot: Option<Dot>| {
            let codes = matrices.map(|matrix| format!("{:x}", matrix.kind.code)).join(".");
            let name = format!("falx.matrix.{}.{codes}", dot.map_or("multiply", Dot::name));
            self.call(b, &name, matrices.map(|it| it.storage), |b, storage| {
                let [d, a, right, c] =
                    [0, 1, 2, 3].map(|i| Matrix { storage: storage[i], ..matrices[i] });
                if let Some(dot) = dot {
                    let features = format!("+avx512{}", dot.name());
                    b.block().function().set_string_attribute("target-features", &features);
                }
                Tiles { product: Product { d, a, b: right, c }, dot }.multiply(b, self.isa);
            });
            None
        };
        // These instructions belong to no level, so the code asks the processor that it runs on.
        let Some(dot) = Dot::of(product).filter(|_| self.isa == Isa::Avx512) else {
            call(None);
            return;
        };
        let features = b.builtin(Builtin::CpuFeatures, Type::int(32), &[]);
        let lacks = b.equal(b.and(features, Value::i32(dot.feature())), Value::i32(0));
        b.choose(lacks, || call(None), || call(Some(dot)));
    }
}

impl Whole<'_> {
    /// Calls a function once for the sub-group, and has `write` define it if it is new.
    fn call<const N: usize>(
        &self,
        b: &Builder,
        name: &str,
        arguments: [Value; N],
        write: impl FnOnce(&Builder, [Value; N]),
    ) {
        let function = self.module.declare(name, Type::void().function(&arguments.map(Value::ty)));
        if function.is_declaration() {
            // Its vectors must stay out of the code that is widened.
            function.add_attributes("noinline nounwind");
            let (b, parameters) = (Builder::at_end(function.append_block()), function.parameters());
            write(&b, std::array::from_fn(|index| parameters[index]));
            b.ret(None);
        }
        // This keeps LLVM from copying the call onto ways that only some lanes take.
        barrier(b, Group::Sub);
        b.call(function, &arguments.map(|argument| of_first(b, argument)));
    }
}

/// The lines that a matrix has in memory.
#[derive(Clone, Copy)]
struct Lines {
    kind: Kind,
    layout: Layout,
    count: u32,
}

impl Lines {
    /// `None` if they are better moved one element at a time.
    fn of(kind: Kind, layout: Layout) -> Option<Self> {
        let count = match layout {
            Layout::RowMajor => return Some(Self { kind, layout, count: kind.rows }),
            Layout::ColumnMajor => kind.columns,
            Layout::Packed => kind.rows / kind.element.per_word(),
        };
        let suits = kind.size().is_power_of_two() && kind.size() <= LONGEST_SHUFFLE && count > 0;
        suits.then_some(Self { kind, layout, count })
    }

    /// Where the storage has the element that comes at `position` in the lines.
    fn source(self, position: u32) -> u32 {
        let Kind { rows, columns, element, .. } = self.kind;
        let depth = if self.layout == Layout::Packed { element.per_word() } else { rows };
        let (band, rest) = (position / (depth * columns), position % (depth * columns));
        (band * depth + rest % depth) * columns + rest / depth
    }

    fn copy(self, b: &Builder, transfer: &Transfer) {
        let (size, element) = (self.kind.size(), self.kind.element);
        let (length, align) = (size / self.count, element.bytes());
        let (ty, whole) = (element.ty().vector(length), element.ty().vector(size));
        let address = |line| transfer.address(b, Value::i32(line), Value::i32(0));
        let storage = transfer.matrix.storage;
        if self.layout == Layout::RowMajor {
            for line in 0..self.count {
                let own = transfer.matrix.at(b, Value::i32(line * length));
                transfer.copy(b, ty, [own, address(line)], align);
            }
        } else if transfer.is_load {
            let lines = (0..self.count).map(|line| b.load(ty, address(line)).aligned(align));
            let all = b.concatenate(lines.collect());
            let mut picks: Vec<_> = (0..size).collect();
            picks.sort_by_key(|&position| self.source(position));
            b.store(b.shuffle(all, whole.poison(), picks), storage).aligned(align);
        } else {
            let all = b.load(whole, storage).aligned(align);
            for line in 0..self.count {
                let picks = (0..length).map(|within| self.source(line * length + within));
                b.store(b.shuffle(all, whole.poison(), picks), address(line)).aligned(align);
            }
        }
    }
}

/// An instruction that adds the products of all the elements in a word.
#[derive(Clone, Copy, PartialEq)]
enum Dot {
    Bf16,
    /// One of its factors is unsigned, and the other signed.
    Vnni,
}

impl Dot {
    fn of(Product { a, d, .. }: &Product) -> Option<Self> {
        let dot = match a.kind.element {
            Element::Bfloat16 => Self::Bf16,
            Element::Int8 | Element::Uint8 => Self::Vnni,
            _ => return None,
        };
        let has_whole_words = a.kind.columns.is_multiple_of(a.kind.element.per_word());
        (has_whole_words && d.kind.columns.is_multiple_of(Isa::Avx512.lanes())).then_some(dot)
    }

    fn name(self) -> &'static str {
        if self == Self::Bf16 { "bf16" } else { "vnni" }
    }

    fn feature(self) -> u32 {
        if self == Self::Bf16 { abi::CPU_HAS_BF16 } else { abi::CPU_HAS_VNNI }
    }
}

/// A product, whose result is summed in tiles that fill half of the registers.
struct Tiles {
    product: Product,
    dot: Option<Dot>,
}

impl Tiles {
    /// How many rows of the right factor each step takes.
    fn depth(&self) -> u32 {
        self.dot.map_or(1, |_| self.product.a.kind.element.per_word())
    }

    /// Whether the left factor is given the other signedness, by flipping its top bits. That adds
    /// 128 times the sum of a column to each result, or takes it away.
    fn flips(&self) -> bool {
        self.dot == Some(Dot::Vnni) && self.product.a.kind.element == self.product.b.kind.element
    }

    fn multiply(&self, b: &Builder, isa: Isa) {
        let Product { d, a, .. } = self.product;
        let left = self.left_factor(b);
        let width = 4 * isa.lanes() / a.kind.element.widened().bytes();
        let height = if isa.has_masks() { 16 } else { 8 };
        for top in (0..d.kind.rows).step_by(height) {
            for first in (0..d.kind.columns).step_by(width as usize) {
                let rows = top..d.kind.rows.min(top + height as u32);
                self.tile(b, left, rows, first, width.min(d.kind.columns - first));
            }
        }
    }

    /// The address of the left factor, in the form in which each step broadcasts it.
    fn left_factor(&self, b: &Builder) -> Value {
        let Matrix { kind, storage } = self.product.a;
        let element = if self.dot.is_some() { kind.element } else { kind.element.widened() };
        if element == kind.element && !self.flips() {
            return storage;
        }
        let copy = b.variable(element.ty().array(kind.size().into())).aligned(64);
        let ty = kind.element.ty().vector(kind.columns);
        for start in (0..kind.rows).map(|row| Value::i32(row * kind.columns)) {
            let row = b.load(ty, self.product.a.at(b, start)).aligned(kind.element.bytes());
            let row = if self.flips() {
                b.xor(row, ty.constant(0x80))
            } else {
                kind.element.widen(b, row)
            };
            b.store(row, b.index(element.ty(), copy, &[start])).aligned(element.bytes());
        }
        copy
    }

    fn tile(&self, b: &Builder, left: Value, rows: std::ops::Range<u32>, first: u32, width: u32) {
        let Product { d, a, b: right, c } = self.product;
        let at = |matrix: Matrix, row| {
            matrix.at(b, b.add(b.mul(row, Value::i32(matrix.kind.columns)), Value::i32(first)))
        };
        let read = |matrix: Matrix, row| {
            let element = matrix.kind.element;
            b.load(element.ty().vector(width), at(matrix, row)).aligned(element.bytes())
        };
        let (depth, wide) = (self.depth(), a.kind.element.widened().ty());
        let (ty, word) = (wide.vector(width), self.dot.map_or(wide, |_| Type::int(32)));
        let variable = |start| {
            let variable = b.variable(ty);
            b.store(start, variable);
            variable
        };
        let start = |row| variable(c.kind.element.widen(b, read(c, Value::i32(row))));
        let (sums, excess): (Vec<_>, _) = (rows.clone().map(start).collect(), variable(ty.zero()));

        let steps = a.kind.columns / depth;
        flow::count_to(b, Value::i32(steps), |step| {
            let row = |within| b.add(b.mul(step, Value::i32(depth)), Value::i32(within));
            let all = b.concatenate((0..depth).map(|within| read(right, row(within))).collect());
            let y = if self.dot.is_some() {
                let picks = (0..depth * width).map(|pick| pick % depth * width + pick / depth);
                b.bitcast(b.shuffle(all, all.ty().poison(), picks), word.vector(width))
            } else {
                right.kind.element.widen(b, all)
            };
            let add =
                |x, sum| _ = b.store(self.step(b, b.splat(x, width), y, b.load(ty, sum)), sum);
            for (row, &sum) in rows.clone().zip(&sums) {
                let index = b.add(step, Value::i32(row * steps));
                add(b.load(word, b.index(word, left, &[index])), sum);
            }
            if self.flips() {
                add(Value::i32(0x8080_8080), excess);
            }
        });
        for (row, sum) in rows.zip(sums) {
            let sum = b.load(ty, sum);
            let sum = if self.flips() { b.sub(sum, b.load(ty, excess)) } else { sum };
            let element = d.kind.element;
            b.store(element.narrow(b, sum), at(d, Value::i32(row))).aligned(element.bytes());
        }
    }

    fn step(&self, b: &Builder, x: Value, y: Value, sum: Value) -> Value {
        let Some(dot) = self.dot else { return matrix::multiply_add(b, x, y, sum) };
        let [x, y] = if self.product.b.kind.element == Element::Uint8 { [y, x] } else { [x, y] };
        b.call_named(&format!("falx.dot.{}", dot.name()), sum.ty(), &[sum, x, y])
    }
}
