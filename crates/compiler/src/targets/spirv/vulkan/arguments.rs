//! Turns the arguments that a shader reads at fixed places into push constants.

use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use crate::passes::Context;
use crate::targets::spirv::{instruction::Instruction, unaligned};
use falx_image::vulkan::{Dispatch, Pushed};

/// The addresses of the arguments' copy and the skew, which cannot come from that copy.
const SPARE_BYTES: u32 = 24;

pub struct Arguments<'a> {
    module: &'a Module,
    function: Value,
    /// Where the [`Dispatch`] starts.
    dispatch: u32,
    room: u32,
    pub pushed: Vec<Pushed>,
}

impl<'a> Arguments<'a> {
    pub fn new(context: &'a Context, function: Value, room: u32) -> Self {
        let dispatch = Dispatch::offset(context.kernel.closure_size);
        Self { module: &context.module, function, dispatch, room, pushed: Vec::new() }
    }

    /// Replaces a load if it can, and tells whether it has.
    pub fn push(&mut self, load: Value) -> bool {
        let Some((address, ty)) = load.access().filter(|_| load.is(LLVMLoad)) else { return false };
        let bytes = self.module.stored_size_of(ty) as u32;
        let offset = self.module.constant_offset(address, self.function.parameters()[0]);
        let last = self.dispatch + size_of::<Dispatch>() as u32 - bytes;
        let source = offset.and_then(|offset| u32::try_from(offset).ok()).filter(|&at| at <= last);
        let Some(index) = source.and_then(|at| self.place(at, bytes, self.room - SPARE_BYTES))
        else {
            return false;
        };
        let b = Builder::before(load);
        let read = |_, ty, _| b.resize(self.read(&b, index), ty);
        load.replace(unaligned::in_pieces(self.module, &b, load, bytes, read).expect("it loads"));
        true
    }

    /// A field of the [`Dispatch`] that there is always room for, read at the start.
    pub fn push_field(&mut self, offset: usize) -> Value {
        let index = self.place(self.dispatch + offset as u32, 8, self.room).expect("room is kept");
        self.read(&Builder::at_start(self.function.entry()), index)
    }

    /// Has what still uses the arguments' address use that of their copy. Tells whether anything does.
    pub fn use_copy(&mut self) -> bool {
        self.module.run("function(dce)");
        let parameter = self.function.parameters()[0];
        let is_used = !parameter.users().is_empty();
        if is_used {
            let address = self.push_field(std::mem::offset_of!(Dispatch, arguments));
            let b = Builder::before(address.next().expect("it is no terminator"));
            parameter.replace_uses(b.cast(LLVMIntToPtr, address, Type::pointer()));
        }
        is_used
    }

    /// The index of the push constant with these bytes, which is added if it ends by `limit`.
    fn place(&mut self, source: u32, bytes: u32, limit: u32) -> Option<usize> {
        let known = self.pushed.iter().position(|own| (own.source, own.bytes) == (source, bytes));
        known.or_else(|| {
            let target = self.pushed.last().map_or(0, |last| last.end()).next_multiple_of(bytes);
            let piece = Some(Pushed { source, target, bytes }).filter(|new| new.end() <= limit)?;
            self.pushed.push(piece);
            Some(self.pushed.len() - 1)
        })
    }

    fn read(&self, b: &Builder, index: usize) -> Value {
        let ty = Type::int(8 * self.pushed[index].bytes.max(4));
        Instruction::Pushed(index as u32).call(b, ty, &[])
    }
}
