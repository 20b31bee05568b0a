//! Loads and stores. An address is an element of an array in local or private memory, or else a number.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Shader};
use crate::ir::{Opcode::*, Type, Value};
use crate::targets::spirv::vulkan::matrices::Tiles;
use crate::targets::spirv::vulkan::memory::array_of;
use falx_image::vulkan::{Features, LOCAL_BYTES_ID};
use spirv::{Capability, Decoration, MemoryAccess, Op, Scope, StorageClass};

fn class_of(address: Value) -> StorageClass {
    match array_of(address) {
        Some(array) if array.is_variable() => StorageClass::Workgroup,
        Some(_) => StorageClass::Function,
        None => StorageClass::PhysicalStorageBuffer,
    }
}

impl Emitter<'_, Shader<'_>> {
    pub fn private_variable(&mut self, variable: Value) -> Emitted {
        let element = variable.allocated_type().element();
        let length = self.module.variable_bytes(variable) / self.module.size_of(element);
        let element = self.plain_type(element)?;
        let array = self.array_type(element, length);
        let ty = self.pointer_type(StorageClass::Function, array);
        Ok(self.add(Op::Variable, ty, operands![StorageClass::Function]))
    }

    pub fn element_address(&mut self, gep: Value) -> Emitted {
        let (long, (constant, terms)) = (self.int_type(64), self.module.offset_terms(gep));
        let mut address = self.value(gep.operand(0))?;
        for (index, scale) in terms {
            let mut step = self.value(index)?;
            if index.ty() != Type::int(64) {
                step = self.add(Op::SConvert, long, operands![step]);
            }
            step = self.apply(Op::IMul, 64, step, scale);
            address = self.add(Op::IAdd, long, operands![address, step]);
        }
        Ok(self.apply(Op::IAdd, 64, address, constant))
    }

    /// Adds, multiplies by or shifts by a constant, unless that changes nothing.
    fn apply(&mut self, op: Op, bits: u32, value: Id, constant: i64) -> Id {
        if constant == (op == Op::IMul).into() {
            return value;
        }
        let (ty, constant) = (self.int_type(bits), self.number(bits, constant as u64));
        self.add(op, ty, operands![value, constant])
    }

    /// A load or a store, of a number or of a vector of them.
    pub fn access(&mut self, access: Value) -> Emitted<Option<Id>> {
        let (address, ty) = access.access().expect("it is a load or a store");
        let (element, lanes) = (ty.scalar(), if ty.is_vector() { ty.lanes() } else { 1 });
        let (size, class) = (self.module.size_of(element) as u32, class_of(address));
        let has_vectors = class == StorageClass::PhysicalStorageBuffer
            || class == StorageClass::Workgroup
                && self.own.plan.features.contains(Features::LOCAL_VIEWS);
        let suits = |&width: &u32| {
            has_vectors && lanes.is_multiple_of(width) && width * size <= access.align().min(16)
        };
        let width = [4, 2].into_iter().find(suits).unwrap_or(1);
        let scalar = self.plain_type(element)?;
        let part = if width == 1 { scalar } else { self.vector_type(scalar, width) };

        let is_steady = access.is_marked("invariant.load");
        let mut elements = match access.is(LLVMStore) {
            true if ty.is_vector() => self.elements(access.operand(0))?,
            true => vec![self.value(access.operand(0))?],
            false => Vec::new(),
        };
        for first in (0..lanes).step_by(width as usize) {
            let pointer = self.pointer(address, first * size, element, width, is_steady)?;
            let rest = self.access_operands(
                access,
                class,
                1 << (access.align() | (first * size)).trailing_zeros(),
            );
            if access.is(LLVMStore) {
                let value = match elements[first as usize..][..width as usize] {
                    [value] => value,
                    ref values => self.add(
                        Op::CompositeConstruct,
                        part,
                        values.iter().map(|&id| id.into()).collect(),
                    ),
                };
                self.code.state(
                    Section::Function,
                    Op::Store,
                    [operands![pointer, value], rest].concat(),
                );
                continue;
            }
            let loaded = self.add(Op::Load, part, [operands![pointer], rest].concat());
            let extract = |lane| {
                if width == 1 {
                    loaded
                } else {
                    self.add(Op::CompositeExtract, scalar, operands![loaded, lane])
                }
            };
            elements.extend((0..width).map(extract));
        }
        let result = Some(elements[0]).filter(|_| access.is(LLVMLoad) && !ty.is_vector());
        if ty.is_vector() {
            self.own.elements.insert(access, elements);
        }
        Ok(result)
    }

    /// Programs use `volatile` for what other work-items write, so such an access also passes caches by.
    fn access_operands(&mut self, access: Value, class: StorageClass, align: u32) -> Vec<Operand> {
        let (is_global, is_shared) =
            (class == StorageClass::PhysicalStorageBuffer, class != StorageClass::Function);
        let is_volatile = is_shared && !access.is(LLVMCall) && access.is_volatile();
        let is_store = access.is(LLVMStore);
        let flags = [
            (is_volatile, MemoryAccess::VOLATILE, "Volatile"),
            (is_global, MemoryAccess::ALIGNED, "Aligned"),
            (is_volatile && is_store, MemoryAccess::MAKE_POINTER_AVAILABLE, "MakePointerAvailable"),
            (is_volatile && !is_store, MemoryAccess::MAKE_POINTER_VISIBLE, "MakePointerVisible"),
            (
                is_volatile
                    || is_shared && self.own.synchronises && !access.is_marked("invariant.load"),
                MemoryAccess::NON_PRIVATE_POINTER,
                "NonPrivatePointer",
            ),
        ];
        let (bits, names): (Vec<_>, Vec<_>) = flags
            .into_iter()
            .filter(|flag| flag.0)
            .map(|(_, flag, name)| (flag.bits(), name))
            .unzip();
        let mut operands = Vec::from_iter(
            (!bits.is_empty()).then(|| Operand::Named(bits.iter().sum(), names.join("|"))),
        );
        operands.extend(is_global.then_some(Operand::Number(align)));
        let scope = if is_global { Scope::Device } else { Scope::Workgroup };
        operands.extend(is_volatile.then(|| self.number(32, scope as u64).into()));
        operands
    }

    /// A pointer to `width` numbers, `skip` bytes after `address`. Nothing writes them if `is_steady`.
    pub fn pointer(
        &mut self,
        address: Value,
        skip: u32,
        element: Type,
        width: u32,
        is_steady: bool,
    ) -> Emitted {
        let (class, bits, scalar) =
            (class_of(address), self.module.bits_of(element), self.plain_type(element)?);
        let pointee = if width == 1 { scalar } else { self.vector_type(scalar, width) };
        let ty = self.pointer_type(class, pointee);
        let Some(array) = array_of(address) else {
            self.require_global_access(bits);
            let start = self.value(address)?;
            let address = self.apply(Op::IAdd, 64, start, skip.into());
            if !is_steady {
                return Ok(self.add(Op::ConvertUToPtr, ty, operands![address]));
            }
            let block = self.read_only(pointee);
            let whole = self.pointer_type(class, block);
            let path = operands![
                self.add(Op::ConvertUToPtr, whole, operands![address]),
                self.number(32, 0)
            ];
            return Ok(self.add(Op::AccessChain, ty, path));
        };
        let index = self.index(address, skip, bits / 8, width)?;
        let path = match class {
            StorageClass::Function => operands![self.values[&array], index],
            _ if self.own.plan.features.contains(Features::LOCAL_VIEWS) => {
                operands![self.view(pointee, bits, width), self.number(32, 0), index]
            }
            _ => operands![self.view(pointee, bits, width), index],
        };
        Ok(self.add(Op::AccessChain, ty, path))
    }

    /// The pointer for `call` to load or store a tile through, which must be into an array, and the
    /// call's last operands.
    pub fn first_of_lines(
        &mut self,
        call: Value,
        address: Value,
        tiles: Tiles,
    ) -> Emitted<(Id, Vec<Operand>)> {
        let (class, component) = (class_of(address), tiles.component());
        let size = self.module.size_of(component) as u32;
        let is_by_rows = call.operand(3).is_blank();
        let align = (size * tiles.shape()[usize::from(is_by_rows)]).min(16);
        let rest = self.access_operands(call, class, align);
        if class == StorageClass::Workgroup {
            return Ok((self.pointer(address, 0, component, 1, false)?, rest));
        }
        self.require_global_access(8 * size);
        let scalar = self.plain_type(component)?;
        let block = self.own.endless.get(&scalar).copied().unwrap_or_else(|| {
            let array = self.code.global(Op::TypeRuntimeArray, None, operands![scalar]);
            self.code.decorate(array, Decoration::ArrayStride, operands![size]);
            self.block_type(&[(array, 0)])
        });
        self.own.endless.insert(scalar, block);
        let (whole, first) = (self.pointer_type(class, block), self.pointer_type(class, scalar));
        let (address, zero) = (self.value(address)?, self.number(32, 0));
        let path = operands![self.add(Op::ConvertUToPtr, whole, operands![address]), zero, zero];
        Ok((self.add(Op::AccessChain, first, path), rest))
    }

    fn require_global_access(&mut self, bits: u32) {
        match bits {
            8 => self.code.require(Capability::StorageBuffer8BitAccess),
            16 => self.code.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
    }

    /// Only a structure's member can be declared never to be written.
    fn read_only(&mut self, member: Id) -> Id {
        let block = self.own.read_only.get(&member).copied().unwrap_or_else(|| {
            let block = self.block_type(&[(member, 0)]);
            let operands = operands![block, 0, Decoration::NonWritable];
            self.code.state(Section::Decorations, Op::MemberDecorate, operands);
            block
        });
        *self.own.read_only.entry(member).or_insert(block)
    }

    /// The index of `address` in its array, whose elements are `width` numbers of `size` bytes.
    fn index(&mut self, mut address: Value, skip: u32, size: u32, width: u32) -> Emitted {
        let (word, mut bytes, mut sum) = (self.int_type(32), i64::from(skip), None);
        while address.operation() == Some(LLVMGetElementPtr) {
            let (constant, terms) = self.module.offset_terms(address);
            for (mut index, scale) in terms {
                // The constant is better added last, where it can be part of the instruction.
                if let Some(term) = index.is(LLVMAdd).then(|| index.operand(1).as_int()).flatten() {
                    (index, bytes) = (index.operand(0), bytes + term * scale);
                }
                let index = self.value(index)?;
                let step = self.apply(Op::IMul, 32, index, scale / i64::from(size));
                sum = Some(sum.map_or(step, |sum| self.add(Op::IAdd, word, operands![sum, step])));
            }
            (address, bytes) = (address.operand(0), bytes + constant);
        }
        let (numbers, width) = (bytes / i64::from(size), i64::from(width));
        let Some(sum) = sum else { return Ok(self.number(32, (numbers / width) as u64)) };
        let aligned = self.apply(Op::IAdd, 32, sum, numbers.rem_euclid(width));
        let index = self.apply(Op::ShiftRightArithmetic, 32, aligned, width.ilog2().into());
        Ok(self.apply(Op::IAdd, 32, index, numbers.div_euclid(width)))
    }

    /// All local memory, as an array whose `element` is `width` numbers of `bits` bits.
    fn view(&mut self, element: Id, bits: u32, width: u32) -> Id {
        if let Some(&(_, known)) = self.own.views.iter().find(|view| view.0 == element) {
            return known;
        }
        let bytes =
            self.own.local_bytes.unwrap_or_else(|| self.specialization(LOCAL_BYTES_ID, 1 << 14));
        let (word, stride) = (self.int_type(32), bits / 8 * width);
        let quotient = operands![
            Op::UDiv,
            *self.own.local_bytes.insert(bytes),
            self.number(32, stride.into())
        ];
        let length = self.code.global(Op::SpecConstantOp, Some(word), quotient);
        let mut ty = self.code.global(Op::TypeArray, None, operands![element, length]);
        if self.own.plan.features.contains(Features::LOCAL_VIEWS) {
            self.code.require_extension("SPV_KHR_workgroup_memory_explicit_layout");
            self.code.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
            match bits {
                8 => self.code.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
                16 => self.code.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
                _ => {}
            }
            self.code.decorate(ty, Decoration::ArrayStride, operands![stride]);
            ty = self.block_type(&[(ty, 0)]);
        }
        let view = self.declare(StorageClass::Workgroup, ty);
        self.own.views.push((element, view));
        view
    }
}
