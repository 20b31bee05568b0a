//! Leaves pointers only into global memory.
//!
//! Local and private memory become [arrays](Array) of integers. Each has a made-up address that no
//! device gives out, so its pointers can still be stored and compared. An access through a pointer that
//! may be into several kinds of memory branches on that address.

mod array;
mod skew;

use super::arguments::Arguments;
use super::entry::{LOCAL_MEMORY, SLOTS};
use super::matrices::Tiles;
use crate::analysis::provenance::{self, address_escapes};
use crate::ir::{Builder, Module, Opcode::*, Type, Value, flow};
use crate::passes::Context;
use crate::targets::spirv::{instruction::Instruction, spaces::Spaces, unaligned};
use array::Array;
use falx_image::abi::MEMORY_ALIGN;
use falx_image::vulkan::{Dispatch, Features, Pushed, Vulkan};
use spirv::StorageClass;
use std::collections::{HashMap, HashSet};

/// The upper half of the first array's address. Each further one has the next number.
const FIRST_TAG: u64 = 0x4000_0000;
// The arrays of local memory, and of the private variables that pointers cannot tell apart.
const LOCAL: usize = 0;
const PRIVATE: usize = 1;

#[derive(Default)]
pub struct Layout {
    pub pushed: Vec<Pushed>,
    pub reads_arguments: bool,
    pub local_start: u32,
}

/// An array by its number, or global memory.
type Home = Option<usize>;

/// The address and the type of a load, a store, an atomic operation or the transfer of a tile.
pub fn touched(access: Value) -> Option<(Value, Type)> {
    access.access().or_else(|| {
        let instruction = Instruction::of(access)?;
        let address =
            access.arguments().first().copied().filter(|first| first.ty().is_pointer())?;
        match instruction {
            Instruction::Matrix(_) => Some((address, Tiles::of(access.operand(1)).component())),
            Instruction::Core(_) if access.ty().is_void() => {
                Some((address, access.operand(3).ty()))
            }
            Instruction::Core(_) => Some((address, access.ty())),
            _ => None,
        }
    })
}

/// The array that `address` is in, once memory has been placed.
pub fn array_of(address: Value) -> Option<Value> {
    match address.operation() {
        Some(LLVMGetElementPtr) => array_of(address.operand(0)),
        _ => Some(address).filter(|start| start.is(LLVMAlloca) || start.is_variable()),
    }
}

/// Has each access find its element just before it, since a pointer to one cannot go through a phi.
pub fn repeat_elements(function: Value) {
    fn repeat(b: &Builder, address: Value) -> Value {
        if address.is(LLVMGetElementPtr) {
            b.copy(address, &[repeat(b, address.operand(0))])
        } else {
            address
        }
    }
    for access in function.instructions() {
        if let Some((address, _)) = touched(access).filter(|at| array_of(at.0).is_some()) {
            access.set_operand(
                access.is(LLVMStore).into(),
                repeat(&Builder::before(access), address),
            );
        }
    }
}

pub fn place(context: &Context, function: Value, target: Vulkan) -> Layout {
    let module = &context.module;
    let (objects, sizes) = Objects::of(module, function);
    let spaces = Spaces::of(function, &[StorageClass::CrossWorkgroup], &module.variables(), false);
    let homes = |access| Some((access, objects.homes(touched(access)?.0, &spaces, &sizes)));
    let mut accesses: Vec<_> = function.instructions().into_iter().filter_map(homes).collect();

    let mut arguments = Arguments::new(context, function, target.push_bytes);
    accesses.retain(|&(access, _)| !arguments.push(access));
    for &(object, array, offset) in &objects.places {
        let address = Value::i64((FIRST_TAG + array as u64) << 32 | offset);
        let address =
            Builder::at_start(function.entry()).cast(LLVMIntToPtr, address, Type::pointer());
        if object.is_variable() { object.replace_uses(address) } else { object.replace(address) }
    }

    let mut users = vec![Vec::new(); sizes.len()];
    for (access, homes) in &accesses {
        homes.iter().flatten().for_each(|&array| users[array].push(*access));
    }
    let local = module.variable(LOCAL_MEMORY).or_else(|| module.variable(SLOTS));
    let array = |(number, users): (usize, &Vec<Value>)| match number {
        _ if users.is_empty() => None,
        LOCAL => Some(Array::local(module, local?, users, target.features)),
        _ => Some(Array::private(module, function, users, sizes[number])),
    };
    let arrays: Vec<_> = users.iter().enumerate().map(array).collect();
    for (access, homes) in accesses {
        let redo = |b: &Builder| dispatch(module, b, access, &homes, &arrays);
        let is_straight = homes.len() == 1 && access.access().is_some();
        let result =
            if is_straight { redo(&Builder::before(access)) } else { flow::before(access, redo) };
        access.replace(result.unwrap_or(access));
    }

    let reads_arguments = arguments.use_copy();
    if target.features.contains(Features::SKEW) {
        skew::add(function, arguments.push_field(std::mem::offset_of!(Dispatch, skew)));
    }
    let local_start = sizes[LOCAL] as u32;
    Layout { pushed: arguments.pushed, reads_arguments, local_start }
}

/// The variables in local and private memory.
struct Objects {
    /// Each with its array, and its offset there.
    places: Vec<(Value, usize, u64)>,
    /// The private ones that have an array to themselves.
    apart: HashMap<Value, usize>,
}

impl Objects {
    /// Also gives the size of each array. That of local memory leaves out the launch's own.
    fn of(module: &Module, function: Value) -> (Self, Vec<u64>) {
        let instructions = function.instructions();
        let roots =
            instructions.iter().filter_map(|&i| touched(i)).map(|at| provenance::roots(at.0));
        let mixed: HashSet<_> = roots.filter(|roots| roots.len() > 1).flatten().collect();
        let (mut places, mut apart, mut sizes) = (Vec::new(), HashMap::new(), vec![0u64; 2]);
        if let Some(slots) = module.variable(SLOTS) {
            places.push((slots, LOCAL, 0));
            sizes[LOCAL] =
                module.size_of(slots.content_type()).next_multiple_of(MEMORY_ALIGN as u64);
        }
        places.extend(module.variable(LOCAL_MEMORY).map(|memory| (memory, LOCAL, sizes[LOCAL])));
        for &variable in instructions.iter().filter(|value| value.is(LLVMAlloca)) {
            let mut array = PRIVATE;
            if !mixed.contains(&variable) && !address_escapes(variable) {
                array = sizes.len();
                apart.insert(variable, array);
                sizes.push(0);
            }
            let offset = sizes[array].next_multiple_of(variable.align().into());
            sizes[array] = offset + module.variable_bytes(variable).max(1);
            places.push((variable, array, offset));
        }
        (Self { places, apart }, sizes)
    }

    /// Where `address` may lead. Global memory, which has no tag to test, comes last.
    fn homes(&self, address: Value, spaces: &Spaces, sizes: &[u64]) -> Vec<Home> {
        if let Some(&array) =
            provenance::roots(address).first().and_then(|root| self.apart.get(root))
        {
            return vec![Some(array)];
        }
        let may_be = |class| spaces.may_be_in(address, class);
        let mut homes = Vec::new();
        homes.extend(may_be(StorageClass::Workgroup).then_some(Some(LOCAL)));
        homes.extend(
            (may_be(StorageClass::Function) && sizes[PRIVATE] != 0).then_some(Some(PRIVATE)),
        );
        if homes.is_empty() || may_be(StorageClass::CrossWorkgroup) {
            homes.push(None);
        }
        homes
    }
}

/// Does `access` in whichever of `homes` its address is, and gives its result.
fn dispatch(
    module: &Module,
    b: &Builder,
    access: Value,
    homes: &[Home],
    arrays: &[Option<Array>],
) -> Option<Value> {
    let (&home, others) = homes.split_first()?;
    let (address, ty) = touched(access)?;
    let here = || match home.and_then(|number| arrays[number].as_ref()) {
        Some(array) => array.access(b, access),
        None if access.access().is_none() => {
            Some(b.copy(access, &[])).filter(|new| !new.ty().is_void())
        }
        // An address must be a multiple of the size that is read or written there.
        None => {
            let size = access.align().min(module.stored_size_of(ty) as u32);
            unaligned::in_pieces(module, b, access, size, |at, ty, stored| {
                touch(b, access, at, b.offset(address, Value::i64(at)), ty, stored)
            })
        }
    };
    let Some(number) = home.filter(|_| !others.is_empty()) else { return here() };
    let tag = b.binary(LLVMLShr, b.cast(LLVMPtrToInt, address, Type::int(64)), Value::i64(32));
    let is_here =
        b.equal(b.resize(tag, Type::int(32)), Value::i32((FIRST_TAG + number as u64) as u32));
    b.choose(is_here, here, || dispatch(module, b, access, others, arrays))
}

/// Stores a piece of `whole`, which starts `at` bytes into it, or else loads one.
fn touch(
    b: &Builder,
    whole: Value,
    at: u64,
    place: Value,
    ty: Type,
    stored: Option<Value>,
) -> Value {
    let piece = stored.map_or_else(|| b.load(ty, place), |value| b.store(value, place));
    piece.aligned(1 << (u64::from(whole.align()) | at).trailing_zeros());
    if whole.is_marked("invariant.load") {
        piece.promise_invariance();
    }
    if whole.is_volatile() { piece.make_volatile() } else { piece }
}
