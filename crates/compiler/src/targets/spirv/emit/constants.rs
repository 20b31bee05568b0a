//! Constants, and the variables that hold constant data or are shared by a work-group.

use super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter};
use crate::ir::{Opcode, Value};
use crate::targets::spirv::Refusal;
use spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// An instruction has at most 65,535 words, so longer data is an array of rows.
const ROW_WORDS: usize = 4096;

/// Constant data as bytes, with the pointers in it by offset.
struct Data {
    bytes: Vec<u8>,
    pointers: HashMap<usize, Value>,
}

impl Emitter<'_> {
    pub fn number(&mut self, bits: u32, value: u64) -> Id {
        let ty = self.int_type(bits);
        let literal = if bits == 64 { Operand::Long(value) } else { Operand::Number(value as u32) };
        self.code.global(Op::Constant, Some(ty), vec![literal])
    }

    pub fn scalar_constant(&mut self, value: Value) -> Emitted {
        let ty = self.type_of(value)?;
        if value.ty().is_pointer() && value.is_blank() {
            return Ok(self.code.global(Op::ConstantNull, Some(ty), vec![]));
        }
        let known = if value.is_undefined() { Some(0) } else { value.as_bits(self.module) };
        let (bits, width) =
            (known.ok_or_else(|| Refusal::of(value))?, self.module.bits_of(value.ty()));
        Ok(match width {
            1 if bits == 0 => self.code.global(Op::ConstantFalse, Some(ty), vec![]),
            1 => self.code.global(Op::ConstantTrue, Some(ty), vec![]),
            _ if value.ty().is_int() => self.number(width, bits),
            _ => self.code.global(Op::Constant, Some(ty), vec![Operand::Real(bits, width)]),
        })
    }

    /// Declares a variable at the level of the module.
    pub fn declare(&mut self, class: StorageClass, ty: Id, content: Option<Id>) -> Id {
        let ty = self.pointer_type(class, ty);
        let operands = [class.into()].into_iter().chain(content.map(Operand::from)).collect();
        let id = self.code.define(Section::Globals, Op::Variable, Some(ty), operands);
        if class != StorageClass::Workgroup {
            self.code.decorate(id, Decoration::Constant, vec![]);
        }
        if class == StorageClass::Input || self.target.minor_version >= 4 {
            self.interface.push(id.into());
        }
        id
    }

    pub fn variable(&mut self, variable: Value) -> Emitted {
        if let Some(&known) = self.variables.get(&variable) {
            return Ok(known);
        }

        let (word, class) = (self.int_type(64), self.spaces.class(variable));
        let words = self.module.size_of(variable.content_type()).div_ceil(8).max(1) as usize;
        let id = match variable.initializer() {
            Some(content) if variable.is_constant_variable() => {
                let (ty, content) = self.data(content, words)?;
                self.declare(class, ty, Some(content))
            }
            None => {
                let ty = self.array_type(word, words as u64);
                self.declare(class, ty, None)
            }
            _ => return Err(Refusal::of(variable)),
        };
        self.code.decorate(id, Decoration::Alignment, operands![variable.align().max(8)]);
        self.variables.insert(variable, id);
        Ok(id)
    }

    /// The type and the value of an array of at least `words` words that holds `content`.
    fn data(&mut self, content: Value, words: usize) -> Emitted<(Id, Id)> {
        let row_words = words.div_ceil(words.div_ceil(ROW_WORDS));
        let bytes = vec![0; 8 * words.next_multiple_of(row_words)];
        let mut data = Data { bytes, pointers: HashMap::new() };
        self.flatten(content, 0, &mut data).ok_or_else(|| Refusal::of(content))?;
        let mut all = Vec::new();
        for (offset, &word) in (0..).step_by(8).zip(data.bytes.as_chunks().0) {
            all.push(match data.pointers.get(&offset) {
                Some(&pointer) => self.constant_address(pointer)?,
                None => self.number(64, u64::from_le_bytes(word)),
            });
        }
        let word = self.int_type(64);
        let (types, rows): (Vec<_>, Vec<_>) =
            all.chunks(row_words).map(|row| self.array(word, row)).unzip();
        Ok(if let &[row] = &rows[..] { (types[0], row) } else { self.array(types[0], &rows) })
    }

    /// The type and the value of a constant array.
    pub fn array(&mut self, element: Id, elements: &[Id]) -> (Id, Id) {
        let ty = self.array_type(element, elements.len() as u64);
        let elements = elements.iter().copied().map(Operand::from).collect();
        (ty, self.code.global(Op::ConstantComposite, Some(ty), elements))
    }

    fn flatten(&self, constant: Value, offset: usize, data: &mut Data) -> Option<()> {
        let ty = constant.ty();
        if constant.is_blank() {
        } else if let Some(members) = ty.members() {
            for index in 0..members.len() as u32 {
                let offset = offset + self.module.member_offset(ty, index) as usize;
                self.flatten(constant.member(index)?, offset, data)?;
            }
        } else if ty.is_pointer() {
            data.pointers.insert(offset.is_multiple_of(8).then_some(offset)?, constant);
        } else {
            let bytes = constant.as_bytes(self.module)?;
            data.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        Some(())
    }

    /// A constant pointer as a word.
    fn constant_address(&mut self, pointer: Value) -> Emitted {
        let word = self.int_type(64);
        let operands = match pointer.operation() {
            None => operands![Op::ConvertPtrToU, self.variable(pointer)?],
            Some(Opcode::LLVMGetElementPtr) => {
                let offset = self.number(64, self.module.offset_terms(pointer).0 as u64);
                operands![Op::IAdd, self.constant_address(pointer.operand(0))?, offset]
            }
            Some(Opcode::LLVMIntToPtr) => return self.scalar_constant(pointer.operand(0)),
            _ => return Err(Refusal::of(pointer)),
        };
        Ok(self.code.global(Op::SpecConstantOp, Some(word), operands))
    }
}
