//! Cooperative matrices, in the arrays that [`Tiles`] describes.

use super::super::code::{Id, Operand, Section, operands};
use super::{Emitted, Emitter, Shader};
use crate::ir::Value;
use crate::targets::spirv::instruction::Instruction;
use crate::targets::spirv::vulkan::matrices::Tiles;
use falx_image::vulkan::Factor;
use spirv::{Capability, Op, Scope, StorageClass};

impl Emitter<'_, Shader<'_>> {
    /// Declares the arrays that `call` is the first to name. They are its only operands of 64 bits.
    pub fn declare_tiles(&mut self, call: Value) -> Emitted<()> {
        let Some(Instruction::Matrix(_)) = Instruction::of(call) else { return Ok(()) };
        for name in call.arguments() {
            if name.ty().is_int() && name.ty().bits() == 64 && !self.own.tiles.contains_key(&name) {
                let tile = self.tile_type(name)?;
                let array = self.array_type(tile, Tiles::of(name).length.into());
                let ty = self.pointer_type(StorageClass::Function, array);
                let variable = self.add(Op::Variable, ty, operands![StorageClass::Function]);
                self.own.tiles.insert(name, variable);
            }
        }
        Ok(())
    }

    pub fn matrix_operation(&mut self, op: Op, call: Value) -> Emitted<Option<Id>> {
        let (ty, arguments) = (self.type_of(call)?, call.arguments());
        match (op, &arguments[..]) {
            (Op::CooperativeMatrixLengthKHR, _) => {
                let tile = self.tile_type(arguments[0])?;
                return Ok(Some(self.add(op, ty, operands![tile])));
            }
            (Op::Load, path) => {
                let element = self.within_tiles(path, ty)?;
                return Ok(Some(self.add(op, ty, operands![element])));
            }
            (Op::Store, &[ref path @ .., value]) => {
                let ty = self.type_of(value)?;
                let operands = operands![self.within_tiles(path, ty)?, self.value(value)?];
                self.code.state(Section::Function, op, operands);
            }
            (Op::CopyObject, _) => {
                let source = self.load_tile(&arguments[2..])?;
                self.define_tile(&arguments[..2], op, operands![source])?;
            }
            (Op::CooperativeMatrixMulAddKHR, _) => {
                let (result, inputs) = arguments.split_at(2);
                let inputs = inputs.chunks(2).map(|tile| self.load_tile(tile).map(Operand::from));
                let mut operands = inputs.collect::<Emitted<Vec<_>>>()?;
                if Tiles::of(result[0]).tile.factor == Factor::Int8 {
                    let all = ["A", "B", "C", "Result"]
                        .map(|of| format!("Matrix{of}SignedComponentsKHR"));
                    operands.push(Operand::Named(0b1111, all.join("|")));
                }
                self.define_tile(result, op, operands)?;
            }
            _ => {
                let (address, tile) = (arguments[0], &arguments[1..3]);
                let (pointer, how) = self.first_of_lines(call, address, Tiles::of(tile[0]))?;
                let lines = operands![self.value(arguments[3])?, self.value(arguments[4])?];
                if op == Op::CooperativeMatrixLoadKHR {
                    self.define_tile(tile, op, [operands![pointer], lines, how].concat())?;
                } else {
                    let head = operands![pointer, self.load_tile(tile)?];
                    self.code.state(Section::Function, op, [head, lines, how].concat());
                }
            }
        }
        Ok(None)
    }

    fn tile_type(&mut self, name: Value) -> Emitted {
        self.code.require(Capability::CooperativeMatrixKHR);
        self.code.require_extension("SPV_KHR_cooperative_matrix");
        let tiles = Tiles::of(name);
        let [rows, columns] = tiles.shape();
        let component = self.plain_type(tiles.component())?;
        let numbers = [Scope::Subgroup as u32, rows, columns, tiles.role as u32];
        let [scope, rows, columns, role] = numbers.map(|number| self.number(32, number.into()));
        let operands = operands![component, scope, rows, columns, role];
        Ok(self.code.global(Op::TypeCooperativeMatrixKHR, None, operands))
    }

    /// A pointer to a tile or to an element, which an array's name and some indices lead to.
    fn within_tiles(&mut self, path: &[Value], pointee: Id) -> Emitted {
        let mut operands = operands![self.own.tiles[&path[0]]];
        for &index in &path[1..] {
            operands.push(self.value(index)?.into());
        }
        let ty = self.pointer_type(StorageClass::Function, pointee);
        Ok(self.add(Op::AccessChain, ty, operands))
    }

    fn load_tile(&mut self, path: &[Value]) -> Emitted {
        let ty = self.tile_type(path[0])?;
        let pointer = self.within_tiles(path, ty)?;
        Ok(self.add(Op::Load, ty, operands![pointer]))
    }

    /// Stores the result of `op` in a tile.
    fn define_tile(&mut self, path: &[Value], op: Op, operands: Vec<Operand>) -> Emitted<()> {
        let ty = self.tile_type(path[0])?;
        let (value, pointer) = (self.add(op, ty, operands), self.within_tiles(path, ty)?);
        self.code.state(Section::Function, Op::Store, operands![pointer, value]);
        Ok(())
    }
}
