//! Constants, and the variables that hold constant data or are shared by a work-group.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Kernel};
use crate::ir::{Opcode, Value};
use crate::targets::spirv::{Refusal, data::Data};
use spirv::{Decoration, Op, StorageClass};

/// An instruction has at most 65,535 words, so longer data is an array of rows.
const ROW_WORDS: usize = 4096;

impl Emitter<'_, Kernel> {
    /// Declares a variable at the level of the module.
    pub fn declare(&mut self, class: StorageClass, ty: Id, content: Option<Id>) -> Id {
        let ty = self.pointer_type(class, ty);
        let operands = [class.into()].into_iter().chain(content.map(Operand::from)).collect();
        let id = self.code.define(Section::Globals, Op::Variable, Some(ty), operands);
        if class != StorageClass::Workgroup {
            self.code.decorate(id, Decoration::Constant, vec![]);
        }
        if class == StorageClass::Input || self.own.target.minor_version >= 4 {
            self.interface.push(id.into());
        }
        id
    }

    pub fn variable(&mut self, variable: Value) -> Emitted {
        if let Some(&known) = self.own.variables.get(&variable) {
            return Ok(known);
        }

        let (word, class) = (self.int_type(64), self.own.spaces.class(variable));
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
        self.own.variables.insert(variable, id);
        Ok(id)
    }

    /// The type and the value of an array of at least `words` words that holds `content`.
    fn data(&mut self, content: Value, words: usize) -> Emitted<(Id, Id)> {
        let row_words = words.div_ceil(words.div_ceil(ROW_WORDS));
        let data = Data::of(self.module, content, 8 * words.next_multiple_of(row_words))?;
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
