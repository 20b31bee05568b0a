//! The bytes of a constant.

use super::Refusal;
use crate::ir::{Module, Value};
use std::collections::BTreeMap;

pub struct Data {
    /// Zeros stand where the pointers belong.
    pub bytes: Vec<u8>,
    /// By offset, which is a multiple of 8.
    pub pointers: BTreeMap<usize, Value>,
}

impl Data {
    /// `size` is at least that of `constant`.
    pub fn of(module: &Module, constant: Value, size: usize) -> Result<Self, Refusal> {
        let mut data = Self { bytes: vec![0; size], pointers: BTreeMap::new() };
        data.flatten(module, constant, 0).map(|()| data).ok_or_else(|| Refusal::of(constant))
    }

    fn flatten(&mut self, module: &Module, constant: Value, offset: usize) -> Option<()> {
        let ty = constant.ty();
        if constant.is_blank() {
        } else if let Some(members) = ty.members() {
            for index in 0..members.len() as u32 {
                let offset = offset + module.member_offset(ty, index) as usize;
                self.flatten(module, constant.member(index)?, offset)?;
            }
        } else if ty.is_pointer() {
            self.pointers.insert(offset.is_multiple_of(8).then_some(offset)?, constant);
        } else {
            let bytes = constant.as_bytes(module)?;
            self.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        Some(())
    }
}
